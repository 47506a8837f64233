"""A run of a mover of files: finishes what a crash left, finds what is new, and hands that to the courier."""

import time
from collections.abc import Iterator

from etltui.model.errors import EtlError
from etltui.model.text import count, duration, some
from etltui.runs.movers.courier import Courier
from etltui.runs.movers.deliveries import Deliveries
from etltui.runs.movers.drafts import Drafts, occupant
from etltui.runs.movers.ends import Destination, Ends
from etltui.runs.movers.place import Found, digest
from etltui.runs.tracker import Tracker
from etltui.sources.ledger import Part
from etltui.warehouse.job import Job

# Files are noted in the ledger a batch at a time, and a crash costs at most one batch's copying.
_BATCH_FILES = 200
_BATCH_BYTES = 64 * 2**20
# For progress: a file takes about as long to open, sync and name as this many bytes take to copy.
_OVERHEAD = 100_000
_OUTCOMES = ("delivered", "already there", "delivered before", "skipped", "waiting", "failed")


def move_files(job: Job, tracker: Tracker, ends: Ends) -> list[str]:
    origin, to = ends.origin(), ends.destination()
    files = origin.files(to)
    _recover(job, to, owed=origin.rule.after != "keep")
    courier = Courier(job, tracker, origin, to, Deliveries(job, str(to)))
    pending, owed, waiting = _sort(job, courier, files)
    tracker.step("publish")
    courier.clear_away(owed)
    if not job.store.simulated:
        courier.drafts.sweep(to.path)
        if origin.place.server or not courier.keeps:
            tracker.sleep(max([0, *map(origin.place.doubt, pending)]))
    _deliver(courier, pending)

    counts = ", ".join(f"{courier.tally[outcome]:,} {outcome}" for outcome in _OUTCOMES if courier.tally[outcome])
    summary = f"{count(len(files), 'file')} found" + f": {counts}" * bool(counts)
    if pending or owed or tracker.failures:
        if tracker.failures:
            tracker.log(4, summary)
        return [summary]
    tracker.log(5, summary)
    if folder := origin.missing_folder():
        tracker.warn(f"Empty directory: {folder} does not exist")
    elif origin.rule.on_empty == "warning":
        tracker.warn(
            "Empty directory" + f": waiting for {count(len(waiting), 'file')} ({some(waiting)})" * bool(waiting)
        )
    return []


def _recover(job: Job, to: Destination, *, owed: bool) -> None:
    """Settles the copies that an earlier run announced, and never confirmed."""
    ledger, drafts = Deliveries(job, str(to)), Drafts(job, to.place)
    undelivered, arrived, taken = [], [], []
    for part in ledger.unconfirmed():
        final = part.move_to or ""
        if to.place.status(drafts.of(final)):
            undelivered.append(part)
        elif (there := occupant(to, final)) == part.digest:
            arrived.append(part)
        elif there:
            undelivered.append(part)
        else:
            taken.append(part)
    ledger.forget(undelivered)
    ledger.confirm(arrived, owed=owed)
    # Most likely their reader has them. But someone may have removed the drafts, so their sources must stay.
    ledger.confirm(taken, owed=False)
    if taken:
        job.report.warn(
            f"An earlier run was cut short as it delivered {some([part.path for part in taken])}, and someone has "
            f"since taken that away. The source stays; to send it again: etltui files retry {job.task.name} FILE"
        )


def _sort(
    job: Job, courier: Courier, files: list[Found]
) -> tuple[list[Found], list[tuple[Found, Part | None]], list[str]]:
    """The files to deliver, the delivered ones that `after` is still owed to, and those that must wait."""
    ledger, origin = courier.ledger, courier.origin
    pending, owed, waiting, touched = [], list[tuple[Found, Part | None]](), [], []
    # Owed, and no longer as they were delivered: cleared away just before a crash, or rewritten.
    stamps = {file.shown: file.stamp for file in files}
    ledger.cleared(part for part in ledger.parts if part.move_to and not part.moved and part.path not in stamps)
    for file in files:
        with courier.trying(file, "it cannot be read"):
            if not file.shown.isprintable():
                raise EtlError("its name holds a control character, or is not UTF-8", "Rename it.")
            part = ledger.latest(file)
            if part and part.move_to and not courier.keeps:
                # With another stamp it may be a new file of the same content, come after the old was cleared away.
                known = part.stamp == file.stamp
                owed += [(file, part)] * known
            else:
                known = bool(part and part.outcome != "retry" and _stands(courier, part, file))
                touched += [(part, file)] if part and known and part.stamp != file.stamp else []
            if part and known:
                outcome = "skipped" if part.outcome == "skipped" else "delivered before"
                courier.tally[outcome] += 1
                job.report.log(10, f"{file.shown} was {outcome}")
            elif origin.rule.settle and time.time() - min(file.stamp[1:]) / 1e9 < origin.rule.settle:
                courier.tally["waiting"] += 1
                waiting.append(file.shown)
                job.report.log(
                    5, f"{file.shown} is not ready: it has not been still for {duration(origin.rule.settle)}"
                )
            else:
                pending.append(file)
    if touched:
        with job.store.writing():
            ledger.restamp(list(touched))
    return pending, owed, waiting


def _stands(courier: Courier, part: Part, file: Found) -> bool:
    return part.stamp == file.stamp or (
        part.size == file.size and part.digest == digest(courier.origin.place, file.path)
    )


def _deliver(courier: Courier, files: list[Found]) -> None:
    total, done = sum(file.size + _OVERHEAD for file in files), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        courier.tracker.span(min(done / total, 1), min(done / total, 1))

    for batch in _batches(files):
        courier.deliver(batch, advance)
        advance(_OVERHEAD * len(batch))


def _batches(files: list[Found]) -> Iterator[list[Found]]:
    batch, size = list[Found](), 0
    for file in files:
        if batch and (len(batch) == _BATCH_FILES or size + file.size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch
