"""The warehouse source: a query of the warehouse's own views, for derived tables."""

from etltui.model.errors import EtlError, suggest
from etltui.sources.chunk import Chunk, Chunks, Needs, fold, safe_name
from etltui.sources.conform import conform, storable
from etltui.warehouse.failures import blame
from etltui.warehouse.guard import check_query
from etltui.warehouse.job import Job
from etltui.warehouse.sql import ident


def read_query(job: Job, needs: Needs) -> Chunks:
    db, source = job.db, job.task.source
    with blame(job.task, "source.warehouse"):
        query = check_query(db, source.warehouse or "")
        job.store.reveal(query.reads)
        given = db.columns(f"({query.sql})")
        have = {fold(safe_name(name)) for name in given}
        for name in source.columns:
            if fold(name) not in have:
                raise EtlError(f"it gives no column '{name}'", suggest(name, given), usage=True)
        declared = {fold(name): column for name, column in needs.types.items()}
        columns, types = [], {}
        for name, kind in given.items():
            safe, stored = safe_name(name), storable(kind)
            column = declared.get(fold(safe))
            if column and column.type != stored:
                types[safe], stored = column, "VARCHAR"
            if column or source.other_columns == "keep" or fold(safe) in map(fold, needs.used):
                columns.append(f"CAST({ident(name)} AS {stored}) AS {ident(safe)}")
        rows = f"(SELECT {', '.join(columns)}, 0 AS _src, NULL::VARCHAR AS _flaw FROM ({query.sql}))"
        failed = conform(db, "_typed", rows, types, source)
    db.view("_source", "SELECT *, rowid AS _row, NULL::BIGINT AS _line FROM _typed")
    typed = {name: kind for name, kind in db.columns("_typed").items() if name not in ("_src", "_flaw")}
    chunk = Chunk("_source", typed, [None], rereads=True, failed=failed)
    yield chunk
    for problem in [chunk.broke] if chunk.broke else chunk.failed.values():
        job.report.fail(problem)
