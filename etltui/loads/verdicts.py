"""The steps that several patterns' plans are made of. Each adds to `_verdict`, or counts it."""

from datetime import timedelta

from etltui.loads.pattern import Batch
from etltui.model.errors import EtlError
from etltui.model.runs import Rows
from etltui.model.text import count
from etltui.warehouse.sql import alike, equal, ident, literal


def begin(batch: Batch, conditions: dict[str, str]) -> None:
    """Starts an empty plan, and makes `_stored` the target's rows that meet the conditions, which are by column."""
    batch.job.store.borrow(batch.table, conditions)
    where = " AND ".join(conditions.values()) or "true"
    batch.db.view("_stored", f"SELECT *, rowid AS _old FROM {batch.table.rows} WHERE {where}")
    batch.db.put("_verdict", "_row BIGINT, _old BIGINT, _action VARCHAR")


def span(batch: Batch, columns: list[str]) -> dict[str, str]:
    """Conditions for the range that the batch spans, so that a small batch never reads all of a large table."""
    types, conditions = batch.db.columns("_batch"), {}
    spans = [f"[min({c})::VARCHAR, max({c})::VARCHAR, bool_or({c} IS NULL)::VARCHAR]" for c in map(ident, columns)]
    for name, (low, high, nulls) in zip(columns, batch.db.row(f"SELECT {', '.join(spans)} FROM _batch"), strict=True):
        if nulls == "false":
            low, high = (f"CAST({literal(bound)} AS {types[name]})" for bound in (low, high))
            conditions[name] = f"{ident(name)} BETWEEN {low} AND {high}"
    return conditions


def older(order_by: list[str], new: str, old: str) -> str:
    """True where `new` is behind `old`. NULL is behind everything."""

    def position(side: str) -> str:
        return f"row({', '.join(f'{side}.{ident(c)} IS NOT NULL, {side}.{ident(c)}' for c in order_by)})"

    return f"coalesce({position(new)} < {position(old)}, false)" if order_by else "false"


def compare_by_key(batch: Batch, key: list[str], order_by: list[str]) -> None:
    """A batch row whose key is stored updates it, unless it is the same or older."""
    others = [name for name in [*batch.columns, "_identity"] if name not in key]
    behind = f"{older(order_by, 'b', 's')} OR (({batch.overtaken}) AND {alike(order_by, 'b', 's')})"
    batch.db.run(f"""
        INSERT INTO _verdict
        SELECT b._row, s._old, if({alike(others, "b", "s")} OR {behind}, 'unchanged', 'updated')
        FROM _batch b JOIN _stored s ON {equal(key, "b", "s")}
    """)


def absent(batch: Batch, key: list[str], where: str = "true") -> str | None:
    """A query of the stored rows `s` whose key the chunk does not bring; None if that cannot be told."""
    if not batch.last_wave:
        return None
    if not batch.keys_known:
        batch.job.report.warn("Nothing is deleted, since the key of a rejected row is not known")
        return None
    return f"FROM _stored s ANTI JOIN {batch.present} p ON {equal(key, 's', 'p')} WHERE {where}"


def guard_shrinking(batch: Batch, removed: int, stored: int) -> None:
    """An extract that lost most of its rows is more often a broken export than the truth."""
    if 2 * removed > stored and not batch.job.allow_shrink:
        raise EtlError(
            f"this extract would remove {removed:,} of the {count(stored, 'row')} in {batch.table.name}, "
            "so nothing was changed",
            f"If that is right: etltui run {batch.job.task.name} --allow-shrink",
        )


def next_moment(batch: Batch) -> str:
    """The run's time as SQL, or just after the latest stored one, so that no version is ever empty."""
    latest = batch.db.value("SELECT greatest(max(_from), max(_to)) FROM _stored")
    moment = max(batch.job.started_at, latest + timedelta(microseconds=1)) if latest else batch.job.started_at
    return f"TIMESTAMP {literal(moment)}"


def tally(batch: Batch) -> Rows:
    found = dict(batch.db.rows("SELECT _action, count(*) FROM _verdict GROUP BY ALL"))
    updated, unchanged = found.get("updated", 0), found.get("unchanged", 0)
    return Rows(
        inserted=batch.size - updated - unchanged, updated=updated, unchanged=unchanged, deleted=found.get("deleted", 0)
    )
