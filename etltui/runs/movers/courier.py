"""Takes a batch of files to their destination: drafts first, then the ledger, then the names, then `after`."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from etltui.model.errors import EtlError, Problem
from etltui.model.text import count, printable
from etltui.runs.movers import after
from etltui.runs.movers.deliveries import Deliveries
from etltui.runs.movers.drafts import Drafts, in_the_way, occupant
from etltui.runs.movers.ends import Destination, Origin
from etltui.runs.movers.place import Found, Unreachable, copy, digest
from etltui.runs.tracker import Tracker
from etltui.sources.ledger import Part
from etltui.warehouse.failures import explain
from etltui.warehouse.job import Job


@dataclass(frozen=True)
class _Parcel:
    file: Found
    final: str
    digest: str
    # Of the file that has the name now.
    occupant: str | None
    # None if the same content is there already, and can stay.
    draft: str | None


class Courier:
    """A file that fails holds up no other. A simulation makes the same decisions, and touches nothing."""

    def __init__(self, job: Job, tracker: Tracker, origin: Origin, to: Destination, ledger: Deliveries) -> None:
        self.tracker = tracker
        self.origin = origin
        self.to = to
        self.ledger = ledger
        self.simulated = job.store.simulated
        self.keeps = origin.rule.after == "keep"
        self.drafts = Drafts(job, to.place)
        self.tally = Counter[str]()
        self._archive_drafts = Drafts(job, origin.place)
        self._claimed: dict[str, str] = {}

    @contextmanager
    def trying(self, file: Found, lead: str, outcome: str | None = "failed") -> Iterator[None]:
        """What goes wrong inside is this file's failure, and the run goes on."""
        try:
            yield
        except Unreachable:
            raise
        except (EtlError, OSError) as error:
            problem: Problem = explain(error)
            what = problem.what if isinstance(error, EtlError) and outcome else f"{lead}: {problem.what}"
            self.tracker.fail(msgspec.structs.replace(problem, what=what, file=printable(file.shown), usage=False))
            self.tally.update([outcome] if outcome else [])

    def deliver(self, files: list[Found], told: Callable[[int], object]) -> None:
        parcels, begun = [], list[str]()
        try:
            for file in files:
                with self.trying(file, f"it cannot be copied to {self.to}"):
                    parcels.append(self._pack(file, begun, told))
        except BaseException:
            self.to.place.discard(begun)
            raise
        self.to.place.discard(sorted(set(begun) - {parcel.draft or "" for parcel in parcels}))
        if self.simulated:
            for parcel in parcels:
                self._report(parcel)
            self.clear_away([(parcel.file, None) for parcel in parcels])
        elif parcels:
            self.clear_away(self._hand_over(parcels))

    def _pack(self, file: Found, begun: list[str], told: Callable[[int], object]) -> _Parcel:
        self.tracker.check()
        source, to = self.origin.place, self.to
        final = to.place.path(posixpath.join(to.path, file.below))
        if (rival := self._claimed.setdefault(final, file.shown)) != file.shown:
            raise EtlError(f"{rival} goes to {to.place.shown(final)} too", "Give each folder a mover of its own.")
        there = occupant(to, final)
        content = digest(source, file.path) if there else ""
        # Its own earlier copy gives way, unless `after` has made that the only one.
        own = self.keeps and (earlier := self.ledger.loaded(file)) and earlier.digest == there
        if there and there != content and not own and not to.overwrite:
            raise in_the_way(to, final)
        # Before its source goes, even an equal file is replaced: it may be a link to that source, or not yet on disk.
        if self.simulated or (there == content and self.keeps):
            told(file.size)
            return _Parcel(file, final, content, there, None)
        begun.append(draft := self.drafts.begin(final))
        content = copy(source, file, to.place, draft, told)
        if there and source.status(posixpath.join(posixpath.dirname(file.path), posixpath.basename(draft))):
            raise EtlError("'from' and 'to' are one folder under two names, so it is its own copy", "Name another.")
        return _Parcel(file, final, content, there, draft)

    def _hand_over(self, parcels: list[_Parcel]) -> list[tuple[Found, Part | None]]:
        parts = self.ledger.announce([(parcel.file, parcel.digest, parcel.final) for parcel in parcels])
        arrived: list[tuple[Found, Part | None]] = []
        try:
            for parcel, part in zip(parcels, parts, strict=True):
                self.tracker.check()
                with self.trying(parcel.file, f"its copy cannot be named {self.to.place.shown(parcel.final)}"):
                    try:
                        if parcel.draft:
                            self.to.place.rename(parcel.draft, parcel.final, replace=bool(parcel.occupant))
                    except OSError:
                        self.ledger.forget([part])
                        self.to.place.discard([parcel.draft or ""])
                        raise
                    arrived.append((parcel.file, part))
                    self._report(parcel)
        finally:
            self.ledger.confirm([part for _, part in arrived if part], owed=not self.keeps)
        return arrived

    def _report(self, parcel: _Parcel) -> None:
        file, shown = parcel.file, self.to.place.shown(parcel.final)
        if parcel.occupant == parcel.digest:
            self.tally["already there"] += 1
            self.tracker.log(5, f"{file.shown} is already at {shown}")
            return
        self.tally["delivered"] += 1
        how = f"{count(file.size, 'byte')}{', replacing the file there' * bool(parcel.occupant)}"
        self.tracker.log(5, f"{'Would copy' if self.simulated else 'Copied'} {file.shown} to {shown} ({how})")

    def clear_away(self, delivered: list[tuple[Found, Part | None]]) -> None:
        gone = []
        try:
            for file, part in [] if self.keeps else delivered:
                self.tracker.check()
                with self.trying(file, "it is delivered, but cannot be cleared away", None):
                    path = after.new_path(self.origin, file)
                    if not self.simulated:
                        after.clear_away(self.origin, file, path, self._archive_drafts)
                    gone += [part] if part else []
                    verb = "move" if path else "delete"
                    verb = f"Would {verb}" if self.simulated else f"{verb.capitalize()}d"
                    self.tracker.log(
                        5, f"{verb} {file.shown}" + (f" to {self.origin.place.shown(path)}" if path else "")
                    )
        finally:
            self.ledger.cleared(gone)
