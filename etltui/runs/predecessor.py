"""Notices a task whose file was renamed by hand. To a fact it is a new task, which would store every row again."""

from etltui.model.errors import EtlError
from etltui.sources.content import inspect
from etltui.sources.discover import find_files
from etltui.sources.ledger import Ledger
from etltui.warehouse import targets
from etltui.warehouse.job import Job


def refuse_second_copy(job: Job) -> None:
    """Raises if the task is new to its target, and a task that has no file any more fed that from the same source."""
    name = job.task.name
    table = targets.find(job.db, targets.name_for(job.task))
    if job.task.load.pattern != "fact" or not table:
        return
    feeding = "SELECT id, name FROM state.tasks WHERE id IN (SELECT task FROM state.loads WHERE target = ? AND changed)"
    feeders = dict(job.db.rows(feeding, table.id))
    if job.task_id in feeders:
        return
    for other_id, other in feeders.items():
        has_file = any((job.workspace.tasks / f"{other}{suffix}").exists() for suffix in (".yaml", ".yml"))
        if not has_file and _same_source(job, other_id, table.name):
            raise EtlError(
                f"{table.name} already has this source's rows, from the task {other}, which has no file any more",
                f"To carry on as that task, call this file tasks/{other}.yaml, then: etltui task rename {other} {name}"
                f". To load afresh, first: etltui task delete {other} --imported-data",
            )


def _same_source(job: Job, other: int, target: str) -> bool:
    db, source = job.db, job.task.source
    parts = [part for part in Ledger(db, other, target).parts if part.outcome == "loaded"]
    tables = db.values("SELECT DISTINCT split_part(counts, chr(10), 2) FROM state.lastcounters WHERE task = ?", other)
    if source.url:
        return (source.table or "").lower() in tables
    if source.warehouse:
        return not parts and not tables
    paths = {part.path for part in parts if not part.moved}
    sizes, digests = {part.size for part in parts}, {part.digest for part in parts}
    return any(
        file.shown in paths or (file.size in sizes and inspect(file, db.check).digest in digests)
        for file in find_files(job.workspace, source)
    )
