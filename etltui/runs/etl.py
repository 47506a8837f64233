"""One attempt at an etl task: each chunk of its source, through stage, resolve, plan and publish."""

from contextlib import closing

import msgspec

from etltui.catalog import resolve, twins
from etltui.model.errors import EtlError
from etltui.model.runs import Rows
from etltui.model.text import count
from etltui.runs import examples
from etltui.runs.publish import Published, publish
from etltui.runs.recipe import Recipe, prepare
from etltui.runs.stage import Staged, stage
from etltui.runs.tracker import Tracker
from etltui.sources.chunk import Chunk
from etltui.sources.files import read_files
from etltui.sources.query import read_query
from etltui.warehouse import records
from etltui.warehouse.job import Job
from etltui.warehouse.sql import among, literal

# Of a file that failed, so many rejects are kept. It stays pending, so each run would store them again.
_KEPT_OF_FAILED = 1000
_LOGGED_REJECTS = 10


def load(job: Job, tracker: Tracker) -> list[str]:
    """Reports through the tracker. Gives remarks for the run's message that are no warnings."""
    tracker.step("source")
    recipe = prepare(job.store, job.task)
    resolve.begin_run(job.db)
    examples.begin_run(job.db)
    remarks = []
    read = read_query if job.task.source.warehouse else read_files
    with closing(read(job, recipe.needs)) as chunks:
        for done, chunk in enumerate(chunks, 1):
            if chunk:
                _load_chunk(job, recipe, chunk, tracker)
            tracker.step("source")
            if done == job.options.max_chunks and not (chunk and (chunk.broke or chunk.failed)):
                remarks.append(f"Stopped after {count(done, 'chunk')}, as asked")
                break
    if job.store.simulated:
        examples.save(job.db, job.run)
    if tracker.run.entities.created and (likely := twins.point_out(job)):
        remarks.append(f"{count(likely, 'new entity')} may be {'duplicates' if likely > 1 else 'a duplicate'}")
    return remarks


def _load_chunk(job: Job, recipe: Recipe, chunk: Chunk, tracker: Tracker) -> None:
    if chunk.together and chunk.failed:
        return
    try:
        tracker.step("stage")
        staged = stage(job, recipe, chunk)
        chunk.locate()
        loads = not chunk.failed or not (chunk.together or len(chunk.failed) == len(chunk.names))
        with job.store.writing():
            published = publish(job, chunk, staged) if loads else Published()
            if published.rows.rejected:
                chunk.locate()
            rows = _count(job, staged, published, loads=loads)
            counted = msgspec.structs.replace(
                tracker.run,
                rows=tracker.run.rows + rows,
                entities=tracker.run.entities + published.entities,
                source_rows=tracker.run.source_rows + sum(staged.source_rows.values()),
            )
            job.store.record(lambda: _save_rejects(job, chunk))
            job.store.record(lambda: records.save_counts(job.db, counted))
    except EtlError as error:
        chunk.broke = error.problem
        return
    tracker.update(rows=counted.rows, entities=counted.entities, source_rows=counted.source_rows)
    _log_rejects(job, chunk)
    if loads:
        for src, name in enumerate(chunk.names):
            if name and src not in chunk.failed:
                tracker.log(7, f"{name}: {count(staged.read.get(src, 0), 'row')}")
        if not rows.read and job.task.source.on_empty == "warning":
            tracker.warn("Dataset is empty")
        chunk.finish()


def _count(job: Job, staged: Staged, published: Published, *, loads: bool) -> Rows:
    """Of a file that failed, only the rejects count as read: its other rows never reached the load."""
    rejected = job.db.value("SELECT count(*) FROM _rejected")
    rows = msgspec.structs.replace(published.rows, rejected=rejected, repeated=staged.repeated if loads else 0)
    return msgspec.structs.replace(rows, read=rows.inserted + rows.updated + rows.unchanged + rows.repeated + rejected)


def _save_rejects(job: Job, chunk: Chunk) -> None:
    # A row that a transform made of several has no file, unless there was only one.
    file = f"if(pos IS NOT NULL OR {len(chunk.names) == 1}, CAST({literal(chunk.names)} AS VARCHAR[])[src + 1], NULL)"
    kept = (
        f"NOT {among('src', chunk.failed)} OR row_number() OVER (PARTITION BY src ORDER BY line) <= {_KEPT_OF_FAILED}"
    )
    if job.db.rows("FROM _rejected LIMIT 1"):
        job.db.run(f"""
            INSERT INTO warehouse.state.rejects
            SELECT {job.run}, {file}, line, reason, row FROM _rejected QUALIFY {kept} ORDER BY src, line, pos
        """)


def _log_rejects(job: Job, chunk: Chunk) -> None:
    first = job.db.rows(f"SELECT src, line, reason FROM _rejected ORDER BY src, line LIMIT {_LOGGED_REJECTS}")
    job.report.step("stage")
    for src, line, reason in first:
        place = ":".join(map(str, filter(None, [chunk.names[src], line])))
        job.report.log(4, f"Rejected {place or 'a row'}: {reason}")
    if len(first) == _LOGGED_REJECTS:
        job.report.log(4, f"For all rejects: etltui rejects {job.run}")
