"""The database source: a full extract, what lies past the lastcounter, or the rows that are not yet flagged."""

from contextlib import ExitStack

from etltui.model.errors import Problem
from etltui.sources.chunk import Chunks, Needs
from etltui.sources.database.connect import connect
from etltui.sources.database.flags import unflagged
from etltui.sources.database.rows import Rows
from etltui.sources.database.windows import past_lastcounter
from etltui.warehouse.failures import blame
from etltui.warehouse.job import Job

_PASS = ", or pass over them with: etltui lastcounter set {} VALUE"


def read_database(job: Job, needs: Needs) -> Chunks:
    source, empty = job.task.source, True
    with ExitStack() as stack:
        with blame(job.task, "source.url"):
            remote = stack.enter_context(connect(source.url or "", job.workspace, job.options.variables, job.db.check))
        rows = Rows(job, needs, remote)
        if source.lastcounter or source.processed_flag:
            chunks = past_lastcounter(rows) if source.lastcounter else unflagged(rows)
        else:
            whole = rows.read()
            whole.last = True
            chunks = iter([whole])
        for chunk in chunks:
            empty = False
            yield chunk
            if problem := chunk.broke or chunk.failed.get(0):
                # Later windows must wait: the lastcounter would pass this one.
                if not chunk.broke:
                    fix = "Correct the rows or the task" + _PASS.format(job.task.name) * bool(source.lastcounter)
                    problem = Problem(f"{chunk.label}: {problem.what}", problem.fix or fix)
                job.report.fail(problem)
                return
    if empty and source.on_empty == "warning":
        job.report.warn("Dataset is empty")
