"""What belongs to the person and not to the workspace: the theme and the keys."""

import re
from pathlib import Path

import msgspec
import platformdirs

from etltui.model import strict_yaml


class Preferences(msgspec.Struct, frozen=True):
    theme: str | None = None
    # By action name, the key to use in place of its own.
    keys: dict[str, str] = {}


def folder() -> Path:
    return platformdirs.user_config_path("etltui")


def read() -> Preferences:
    path = folder() / "config.yaml"
    return strict_yaml.read(path, Preferences, str(path))[0] if path.exists() else Preferences()


def save_theme(name: str) -> None:
    path = folder() / "config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    rest = re.sub(r"(?m)^theme *:.*\n?", "", path.read_text()) if path.exists() else ""
    path.write_text(f"theme: {msgspec.json.encode(name).decode()}\n{rest}")
