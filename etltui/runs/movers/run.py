"""One attempt at a mover, and the check of its task file."""

from contextlib import suppress

from etltui.model.task import Task
from etltui.model.text import count
from etltui.runs.movers.ends import Ends, ends_of
from etltui.runs.movers.export_file import export_file
from etltui.runs.movers.export_table import export_table
from etltui.runs.movers.files import move_files
from etltui.runs.tracker import Tracker
from etltui.warehouse import records
from etltui.warehouse.failures import blame
from etltui.warehouse.guard import NotLoadedYet, check_query
from etltui.warehouse.job import Job
from etltui.warehouse.store import Store


def move(job: Job, tracker: Tracker) -> list[str]:
    """Reports through the tracker. Gives remarks for the run's message that are no warnings."""
    origin, to = ends_of(job.task)
    # Movers say how far they are themselves, but for the time of a query.
    tracker.span(0, 0.5 if origin.warehouse else 0)
    tracker.step("source")
    with Ends(job.task, job.workspace, job.options.variables, job.db.check) as ends:
        if not origin.warehouse:
            return move_files(job, tracker, ends)
        rows, place = (export_table if to.table else export_file)(job, ends, _query(job.store, job.task))
    tracker.update(rows=rows, source_rows=rows.read)
    tracker.unseen.movers += [job.task.name] * job.store.simulated
    # On a cursor that no stop interrupts, since the rows are out.
    with job.store.warehouse.connect() as db:
        records.save_counts(db, tracker.run)
    if not rows.read and origin.on_empty == "warning":
        tracker.warn("Dataset is empty")
    return [f"{'Would write' if job.store.simulated else 'Wrote'} {count(rows.read, 'row')} to {place}"]


def _query(store: Store, task: Task) -> str:
    with blame(task, "from.warehouse"):
        query = check_query(store.db, ends_of(task)[0].warehouse or "")
        store.reveal(query.reads)
    return f"({query.sql})"


def rehearse(store: Store, task: Task) -> None:
    """Raises what a run would find wrong with the task file, short of asking a server."""
    origin, to = ends_of(task)
    with Ends(task, store.warehouse.workspace, {}, store.db.check) as ends:
        if origin.warehouse:
            with blame(task, "from.warehouse"), suppress(NotLoadedYet):
                query = check_query(store.db, origin.warehouse)
                store.reveal(query.reads)
                store.db.columns(f"({query.sql})")
        if not to.url:
            destination = ends.destination()
            if origin.files:
                with blame(task, "to"):
                    ends.origin().files(destination)
