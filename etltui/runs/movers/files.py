"""A run of a mover of files: finishes what a crash left, finds what is new, and hands that to the courier."""

from collections.abc import Iterator
from contextlib import suppress

from etltui.model.text import count, some
from etltui.runs.movers.courier import Courier
from etltui.runs.movers.deliveries import Deliveries
from etltui.runs.movers.drafts import Drafts, occupant
from etltui.runs.movers.ends import Destination, Ends
from etltui.runs.movers.place import Found
from etltui.runs.movers.sorting import Sorting
from etltui.runs.tracker import Tracker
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
    sorting = Sorting(job, courier, files)
    pending, owed, waiting = sorting.pending, sorting.owed, sorting.waiting
    tracker.step("publish")
    courier.clear_away(owed)
    if job.store.simulated:
        tracker.unseen.movers += [job.task.name] * bool(pending)
        # A server that the real run could not reach fails the simulation too.
        with suppress(OSError):
            to.place.status(to.path)
    else:
        courier.drafts.sweep(to.path)
        if origin.place.server or not courier.keeps:
            tracker.sleep(max([0, *map(origin.place.doubt, pending)]))
    _deliver(courier, pending)

    words = {"delivered": "would be delivered"} if job.store.simulated else {}
    counts = ", ".join(f"{n:,} {words.get(outcome, outcome)}" for outcome in _OUTCOMES if (n := courier.tally[outcome]))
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
