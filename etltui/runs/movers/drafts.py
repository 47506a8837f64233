"""Files on their way to a name. A draft is hidden, so no glob takes it, and says whose it is, so it can be swept."""

import hashlib
import posixpath
import stat
from contextlib import suppress

from etltui.model.errors import EtlError
from etltui.runs.movers.ends import Destination
from etltui.runs.movers.place import Place, digest
from etltui.warehouse.job import Job


class Drafts:
    def __init__(self, job: Job, place: Place) -> None:
        self._place = place
        self._prefix = f".etltui-{_short(f'{job.workspace.root} {job.task_id}')}-"
        self._swept: set[str] = set()

    def of(self, final: str) -> str:
        """Its length does not depend on the name's, which may already be at the limit."""
        folder, name = posixpath.split(final)
        return posixpath.join(folder, f"{self._prefix}{_short(name)}.part")

    def begin(self, final: str) -> str:
        """A draft's name, free to be created."""
        self.sweep(posixpath.dirname(final))
        with suppress(FileNotFoundError, NotADirectoryError):
            self._place.remove(self.of(final))
        return self.of(final)

    def sweep(self, folder: str) -> None:
        """Removes what this task's earlier runs left there. A drop folder may be closed to listing."""
        if folder not in self._swept:
            self._swept.add(folder)
            with suppress(OSError):
                for name in self._place.names(folder):
                    if name.startswith(self._prefix):
                        self._place.remove(posixpath.join(folder, name))


def _short(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def occupant(to: Destination, final: str) -> str | None:
    """The digest of the file that has this name, if one has."""
    to.place.guard(final)
    if not (status := to.place.status(final)):
        return None
    if not stat.S_ISREG(status[1]):
        raise EtlError(f"{to.place.shown(final)} is in the way, and is not a file", "Move it away.")
    # A drop folder may be closed to reading.
    with suppress(PermissionError):
        return digest(to.place, final)
    return "unknown"


def in_the_way(to: Destination, final: str) -> EtlError:
    what = f"a different file is already at {to.place.shown(final)}"
    return EtlError(what, "Move that away or, to replace such files, add under 'to': overwrite: true")
