"""What becomes of a source file once its copy is safe."""

import errno
import itertools
import posixpath

from etltui.runs.movers.drafts import Drafts
from etltui.runs.movers.ends import Origin
from etltui.runs.movers.place import Found, check_unchanged, copy
from etltui.sources.discover import DONE


def new_path(origin: Origin, file: Found) -> str | None:
    """None if it is to be deleted. A name that is taken gets a number: nothing is overwritten."""
    if origin.rule.after == "delete":
        return None
    archive = origin.archive()
    stem, suffix = posixpath.splitext(posixpath.join(archive, file.below) if archive else file.path)
    paths = (f"{stem}{f'.{n}' if n > 1 else ''}{suffix}{'' if archive else DONE}" for n in itertools.count(1))
    path = next(path for path in paths if not origin.place.status(path))
    origin.place.guard(path)
    return path


def clear_away(origin: Origin, file: Found, path: str | None, drafts: Drafts) -> None:
    place = origin.place
    check_unchanged(place, file)
    if not path:
        place.remove(file.path)
        return
    place.make_folder(posixpath.dirname(path))
    try:
        place.rename(file.path, path, replace=False)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy(place, file, place, draft := drafts.begin(path))
        place.rename(draft, path, replace=False)
        check_unchanged(place, file)
        place.remove(file.path)
