"""Finds the files that a task's globs name."""

import functools
import glob
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from etltui.model.errors import EtlError
from etltui.model.task import Move, Source
from etltui.model.workspace import SETTINGS_FILE, Workspace

DONE = ".done"


@dataclass(frozen=True)
class File:
    path: str
    shown: str
    # Size, mtime and ctime: while they stand, so does the content.
    stamp: tuple[int, int, int]

    @classmethod
    def at(cls, path: str, shown: str) -> "File":
        return cls(path, shown, _stamp(os.stat(path)))

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def size(self) -> int:
        return self.stamp[0]

    def check_unchanged(self) -> None:
        try:
            how = "" if _stamp(os.stat(self.path)) == self.stamp else "changed"
        except FileNotFoundError:
            how = "vanished"
        if how:
            fix = "Nothing of it was loaded; run the task again."
            raise EtlError(f"the file {how} while it was being read", fix, file=self.shown, transient=True)


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def name_order(path: str) -> tuple[list[str], str]:
    """As people count: day9 comes before day10."""
    return [part.zfill(30) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", path))], path


def own_paths(workspace: Workspace) -> list[Path]:
    """The files and folders that make the workspace, as opposed to its user's data."""
    names = (workspace.warehouse.name, f"{workspace.warehouse.name}.wal", ".env", SETTINGS_FILE)
    return [*(workspace.root / name for name in names), workspace.lock, workspace.private, workspace.tasks]


def find_files(workspace: Workspace, source: Source) -> list[File]:
    """In name order. The workspace's own files never match: opening the warehouse as a file would unlock it."""
    own = set()
    for own_path in own_paths(workspace):
        with suppress(FileNotFoundError):
            own.add(os.stat(own_path)[stat.ST_INO : stat.ST_DEV + 1])
    private = tuple(os.path.realpath(folder) + "/" for folder in (workspace.private, workspace.tasks))
    real_folder = functools.cache(os.path.realpath)
    moved_to = real_folder(str(workspace.root / source.after.move)) if isinstance(source.after, Move) else None
    if moved_to and any(real_folder(os.path.dirname(_absolute(workspace, p))) == moved_to for p in source.files):
        raise EtlError("source.after moves files to the folder that they come from", "Name another.", usage=True)
    paths = {path for pattern in source.files for path in _matches(workspace, pattern)}
    files = []
    for path in sorted(paths - _markers(paths, source.ready_marker), key=name_order):
        folder, name = os.path.split(path)
        # Excel keeps a file `~$book.xlsx` while the book is open.
        if (
            real_folder(folder) == moved_to
            or name.startswith("~$")
            or (source.after == "rename" and name.endswith(DONE))
        ):
            continue
        if (os.path.realpath(path) if os.path.islink(path) else f"{real_folder(folder)}/").startswith(private):
            continue
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode) and status[stat.ST_INO : stat.ST_DEV + 1] not in own:
                files.append(File(path, workspace.shown(path), _stamp(status)))
    return files


def marker_paths(path: str, marker: str) -> list[str]:
    """Where a file's marker may be. `.ok` stands for `a.csv.ok` or `a.ok`; any other is a name in the file's folder."""
    folder, name = os.path.split(path)
    stem = os.path.splitext(name)[0]
    forms = [f"{{name}}{marker}", f"{{stem}}{marker}"] if marker.startswith(".") and "/" not in marker else [marker]
    return [os.path.normpath(os.path.join(folder, f.replace("{name}", name).replace("{stem}", stem))) for f in forms]


def _markers(paths: set[str], marker: str | None) -> set[str]:
    """Those of `paths` that are markers, whether or not their files are still there."""
    if not marker:
        return set()
    forms = [os.path.basename(form) for form in marker_paths("/\0.\0", marker)]
    names = re.compile("|".join(re.escape(form.replace("\0.\0", "\0")).replace("\0", ".*") for form in forms))
    return {path for path in paths if names.fullmatch(os.path.basename(path))}


def _absolute(workspace: Workspace, pattern: str) -> str:
    """A folder stands for the files in it."""
    path = os.path.normpath(workspace.root / os.path.expanduser(pattern))
    return os.path.join(path, "*") if os.path.isdir(path) or path.endswith("/**") else path


def _matches(workspace: Workspace, pattern: str) -> list[str]:
    exact = _absolute(workspace, pattern)
    if os.path.isfile(exact):
        return [exact]
    # Walked a level at a time, since glob passes over a folder that it cannot list as if it were empty.
    paths = ["/"]
    for part in exact.split("/")[1:]:
        found = []
        for folder in paths:
            whole = os.path.join(folder, part)
            if part == "**":
                walk = os.walk(folder, onerror=lambda error: _refuse(workspace, error))
                found += [below for below, _, _ in walk if "/." not in below.removeprefix(folder)]
            elif _exists(workspace, whole):
                found.append(whole)
            elif glob.escape(part) != part and os.path.isdir(folder):
                try:
                    os.scandir(folder).close()
                except OSError as error:
                    _refuse(workspace, error)
                found += [os.path.join(folder, name) for name in glob.glob(part, root_dir=folder)]
        paths = found
    return paths


def _exists(workspace: Workspace, path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        error.filename = os.path.dirname(path)
        _refuse(workspace, error)
        return False
    return True


def _refuse(workspace: Workspace, error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        folder = workspace.shown(error.filename)
        transient = not isinstance(error, PermissionError)
        raise EtlError(f"the folder cannot be read: {error.strerror}", file=folder, transient=transient) from None


def missing_folder(workspace: Workspace, source: Source) -> str | None:
    """A folder that the globs start from and that is not there."""
    for pattern in source.files:
        folder = os.path.dirname(re.split(r"[*?[]", pattern)[0])
        if not os.path.isdir(workspace.root / os.path.expanduser(folder)):
            return folder
    return None
