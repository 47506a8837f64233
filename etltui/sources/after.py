"""Renames or moves files once their rows are committed. The ledger holds each destination, so a crash loses none."""

import errno
import filecmp
import itertools
import os
import shutil
from pathlib import Path

from etltui.model.errors import Problem
from etltui.model.task import Move
from etltui.sources.discover import DONE, File
from etltui.warehouse.job import Job
from etltui.warehouse.sql import among


def destination(job: Job, file: File, taken: set[str]) -> str | None:
    """A path that is free, and not among `taken`, to which it is added: nothing is ever overwritten."""
    after = job.task.source.after
    if after == "keep":
        return None
    folder = job.workspace.root / after.move if isinstance(after, Move) else Path(file.path).parent
    return _free_path(job, folder, file.name, DONE if after == "rename" else "", taken)


def _free_path(job: Job, folder: Path, name: str, ending: str, taken: set[str]) -> str:
    stem, suffix = os.path.splitext(name)
    names = (f"{stem}{f'.{n}' if n > 1 else ''}{suffix}{ending}" for n in itertools.count(1))
    path = next(
        str(folder / name) for name in names if not os.path.lexists(folder / name) and str(folder / name) not in taken
    )
    taken.add(path)
    return job.workspace.shown(path)


def finish_moves(job: Job) -> None:
    """Carries out the moves that are still owed. A simulation only notes those that have already happened."""
    owed = "SELECT id, path, size, mtime, move_to FROM state.parts WHERE task = ? AND move_to IS NOT NULL AND NOT moved"
    moved, stayed = [], []
    for number, shown, size, mtime, move_to in job.db.rows(owed, job.task_id):
        path, target = job.workspace.root / shown, job.workspace.root / move_to
        try:
            status = path.stat() if path.exists() else None
            if status and (status.st_size, status.st_mtime_ns) == (size, mtime):
                if not job.store.simulated:
                    if os.path.lexists(target) and not _is_copy(target, path):
                        # Its name was taken in the meantime.
                        ending = DONE if target.name.endswith(DONE) else ""
                        move_to = _free_path(job, target.parent, path.name, ending, set())
                        with job.store.writing():
                            job.db.run("UPDATE state.parts SET move_to = ? WHERE id = ?", move_to, number)
                    _move(path, job.workspace.root / move_to)
                    job.report.log(7, f"{shown} is now {move_to}")
                    moved.append(number)
            elif status and not target.exists():
                # It changed since it was loaded, so it stays to be looked at again.
                stayed.append(number)
            else:
                moved.append(number)
        except OSError as error:
            what = f"its rows are loaded, but it cannot be moved to {move_to}: {error.strerror}"
            job.report.fail(Problem(what, "The next run tries again.", file=shown))
    if moved or stayed:
        with job.store.writing():
            job.db.run(f"UPDATE state.parts SET moved = true WHERE {among('id', moved)}")
            job.db.run(f"UPDATE state.parts SET move_to = NULL WHERE {among('id', stayed)}")


def _is_copy(target: Path, path: Path) -> bool:
    """As a move across disks leaves one, if it is cut short before its last step."""
    return target.is_file() and filecmp.cmp(target, path, shallow=False)


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target):
        if not _is_copy(target, path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        path.unlink()
        return
    try:
        path.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = target.with_name(f".{target.name}.part")
        shutil.copy2(path, draft)
        with draft.open("rb") as copy:
            os.fsync(copy.fileno())
        draft.rename(target)
        path.unlink()
