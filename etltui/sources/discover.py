"""Finds the files that a task's globs name."""

import glob
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass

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


def find_files(workspace: Workspace, source: Source) -> list[File]:
    """In name order. The workspace's own files never match: opening the warehouse as a file would unlock it."""
    own = set()
    for path in (workspace.warehouse, f"{workspace.warehouse}.wal", workspace.root / ".env", workspace.lock):
        with suppress(FileNotFoundError):
            own.add(os.stat(path)[stat.ST_INO : stat.ST_DEV + 1])
    left_out = [f"{workspace.private}/", f"{workspace.root / SETTINGS_FILE}", f"{workspace.tasks}/"]
    if isinstance(source.after, Move):
        left_out.append(os.path.normpath(workspace.root / source.after.move) + "/")
    files = []
    for path in sorted({path for pattern in source.files for path in _matches(workspace, pattern)}, key=name_order):
        if path.startswith(tuple(left_out)) or (source.after == "rename" and path.endswith(DONE)):
            continue
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode) and status[stat.ST_INO : stat.ST_DEV + 1] not in own:
                files.append(File(path, workspace.shown(path), _stamp(status)))
    return files


def _matches(workspace: Workspace, pattern: str) -> list[str]:
    exact = os.path.normpath(workspace.root / os.path.expanduser(pattern))
    if os.path.isfile(exact):
        return [exact]
    # Walked a level at a time, since glob passes over a folder that it cannot list as if it were empty.
    paths = ["/"]
    for part in [*exact.split("/")[1:], *["*"] * os.path.isdir(exact)]:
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
