"""The folders that ship with the package."""

from pathlib import Path


def bundled(name: str) -> Path:
    """A wheel has them inside the package; a checkout has them beside it."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
