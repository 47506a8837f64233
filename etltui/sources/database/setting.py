"""Setting a database source's lastcounter by hand."""

import time
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from etltui.model import units
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.requests import SetLastcounter
from etltui.model.workspace import Workspace
from etltui.sources.database.connect import connect
from etltui.sources.database.counter import Counter, Unsuited
from etltui.sources.database.rows import relation
from etltui.warehouse.changes import Proposal
from etltui.warehouse.lastcounters import Record

# How long a preview waits for the source's count.
_PATIENCE = 5


def propose(record: Record, workspace: Workspace, request: SetLastcounter) -> Proposal:
    """It needs no connection, since the source may be down. Only a preview asks it, for a count."""
    settings = record.task.source.lastcounter
    assert settings
    saved = record.latest()
    old, new = saved.value if saved else None, None if request.value is None else request.value.strip()
    since = old or settings.start
    forward = new is not None and _is_forward(record, new, since)
    if new is None:
        note = f"The next run reads from {settings.start or 'the lowest value'}."
    else:
        note = f"The next run reads from {new}" + (f", less {settings.lookback}." if settings.lookback else ".")
    if forward:
        notes = [note, f"Rows before that{f' and after {since}' if since else ''} are skipped."]
    else:
        notes = [note, f"Rows up to {old} are read again; none is stored twice."] if old else [note]
    counts = {}
    if request.preview:
        try:
            counts = _count(record, workspace, request, old, new, forward=forward)
        except Unsuited:
            raise
        except EtlError as error:
            notes.append(f"They could not be counted: {error.problem.what}")
    return record.proposal(new, Effect(record.summary(new), counts, notes), premise=old)


def _is_forward(record: Record, new: str, since: str | None) -> bool:
    """Raises if `new` cannot be this source's lastcounter."""
    zone = ZoneInfo(record.task.source.timezone)

    def read(text: str) -> Decimal | datetime:
        try:
            value = units.to_position(text)
        except ValueError as error:
            raise EtlError(f"'{text}' is not {error}", usage=True) from None
        return value.replace(tzinfo=value.tzinfo or zone) if isinstance(value, datetime) else value

    value, before = read(new), read(since) if since else None
    if isinstance(value, datetime) and value > datetime.now(UTC):
        raise EtlError(f"{new} is in the future, so rows that are yet to come would be skipped", usage=True)
    if before is not None and type(before) is not type(value):
        raise EtlError(f"'{new}' does not suit a lastcounter whose values are like {since}", usage=True)
    return before is None or value > before  # type: ignore[operator]


def _count(
    record: Record, workspace: Workspace, request: SetLastcounter, old: str | None, new: str | None, *, forward: bool
) -> dict[str, int]:
    source, deadline = record.task.source, time.monotonic() + _PATIENCE

    def check() -> None:
        record.db.check()
        if time.monotonic() > deadline:
            raise EtlError(f"the source did not answer within {_PATIENCE}s")

    with connect(source.url or "", workspace, request.variables, check) as remote:
        counter = Counter(record.task, remote, remote.fields(relation(remote, source.table, source.query)))
        if not counter.kind:
            return {}
        will_be = counter.parse(new) if new else None
        was = counter.parse(old) if old and units.is_number(old) != counter.is_time else None
        lower = counter.reading_from(will_be)
        if forward:
            passed = counter.compare(">", was) or counter.compare(">=", counter.start())
            return {"rows skipped": int(counter.ask("count", [*passed, *counter.compare("<", lower)]) or 0)}
        if was is None:
            return {}
        again = [*counter.compare(">=", lower), *counter.compare("<=", was)]
        return {"rows read again": int(counter.ask("count", again) or 0)}
