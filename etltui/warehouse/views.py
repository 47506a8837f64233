"""The views that users query. Stored rows name a source identity; these join it through to its entity."""

from collections.abc import Callable

from etltui.warehouse.db import Db
from etltui.warehouse.sql import ident

METRICS = "data.t1"
LINKS = "data.t2"
BUILT_IN = ("metrics", "entities", "lookups", "hierarchy", "runs")

# Columns that etltui adds to stored rows.
HIDDEN = ("_from", "_to", "_seen", "_task", "_run", "_part", "_identity")

# Maps a data table to the relation that holds its rows, which differs in a simulation.
Readable = Callable[[str], str]

_LOOKUPS = """
    SELECT l.id, t.catalog, t.name AS task, l.field, l.value, l.entity AS entity_id
    FROM state.lookups l JOIN state.tasks t ON t.id = l.task WHERE l.alive
"""

_RUNS = """
    SELECT r.id, t.name AS task, simulated, status, exit, started_at, ended_at, message, parent AS chain_run, undone,
           unnest(json_transform(rows, '{"read": "BIGINT", "inserted": "BIGINT", "updated": "BIGINT",
               "deleted": "BIGINT", "unchanged": "BIGINT", "repeated": "BIGINT", "rejected": "BIGINT"}'))
    FROM state.runs r JOIN state.tasks t ON t.id = r.task
"""

_ENTITIES = """
    WITH placed AS (
        SELECT child_id AS id, bool_or(valid_to IS NULL AND parent_id IS NOT NULL) AS inside,
               bool_or(valid_to IS NULL) AS listed, max(valid_to) FILTER (parent_id IS NOT NULL) AS left_at
        FROM etl.hierarchy GROUP BY ALL
    )
    SELECT id, type, name,
           CASE WHEN dismissed THEN 'dismissed'
                WHEN inside THEN 'active'
                WHEN type = 'domain'
                     AND (listed OR id IN (SELECT parent_id FROM etl.hierarchy WHERE valid_to IS NULL)) THEN 'active'
                WHEN left_at > discovered_at THEN 'unassigned'
                ELSE 'new' END AS status
    FROM state.entities LEFT JOIN placed USING (id)
    WHERE alive AND merged_into IS NULL
"""


def _metrics(samples: str) -> str:
    """Only an entity with several identities can have two samples at one time, so only those pay for a window."""
    columns = "ts, entity_id, entity_name, metric, nullif(subobject, '') AS subobject, value, duration, task"
    owners = """(
        SELECT i.id AS _identity, i.rank, e.id AS entity_id, e.name AS entity_name, t.name AS task,
               count(*) OVER (PARTITION BY e.id, e.name) AS identities
        FROM state.identities i JOIN state.entities e ON e.id = i.entity JOIN state.tasks t ON t.id = i.task
    )"""
    return f"""
        SELECT {columns} FROM {samples} JOIN {owners} USING (_identity) WHERE identities = 1
        UNION ALL
        SELECT {columns} FROM {samples} s JOIN {owners} USING (_identity) WHERE identities > 1
        QUALIFY row_number() OVER (
            PARTITION BY entity_id, entity_name, metric, s.subobject, ts ORDER BY rank, _part DESC, _identity
        ) = 1
    """


def hierarchy(links: str) -> str:
    """Links that tasks loaded, and moves by hand. The later word on an entity ends the earlier one."""
    return f"""
        WITH loaded AS (
            SELECT p.entity AS parent_id, c.entity AS child_id, _from AS valid_from, _to AS valid_to, _task AS task
            FROM {links} JOIN state.identities c ON c.id = _identity LEFT JOIN state.identities p ON p.id = _parent
        ), moved AS (
            SELECT coalesce(p.merged_into, p.id) AS parent_id, coalesce(c.merged_into, c.id) AS child_id, since
            FROM state.placements m JOIN state.entities c ON c.id = m.child AND c.alive
            LEFT JOIN state.entities p ON p.id = m.parent AND p.alive
            WHERE m.alive
        ), words AS (
            SELECT child_id, since FROM moved UNION SELECT child_id, valid_from FROM loaded
        )
        SELECT DISTINCT * FROM (
            SELECT l.parent_id, l.child_id, valid_from, least(valid_to, m.since) AS valid_to, task
            FROM loaded l ASOF LEFT JOIN moved m ON m.child_id = l.child_id AND l.valid_from < m.since
            UNION ALL
            SELECT m.parent_id, m.child_id, m.since, w.since, NULL
            FROM moved m ASOF LEFT JOIN words w ON w.child_id = m.child_id AND m.since < w.since
            WHERE m.parent_id IS NOT NULL
        ) WHERE parent_id IS DISTINCT FROM child_id
    """


def create_built_in(db: Db, readable: Readable = str) -> None:
    links = f"SELECT parent_id, child_id, valid_from, valid_to FROM ({hierarchy(readable(LINKS))})"
    queries = {
        "metrics": _metrics(readable(METRICS)),
        "hierarchy": f"SELECT DISTINCT * FROM ({links})",
        "entities": _ENTITIES,
        "lookups": _LOOKUPS,
        "runs": _RUNS,
    }
    for name, query in queries.items():
        db.run(f"CREATE OR REPLACE VIEW etl.{name} AS {query}")


def public_names(stored: list[str], has_entity: bool) -> dict[str, str]:
    """Each source column's name in the view. One that clashes with an added column gains the prefix `source_`."""
    added = ["entity_id", "entity_name"] * has_entity + ["valid_from", "valid_to", "is_current"] * ("_from" in stored)
    return {name: f"source_{name}" if name.lower() in added else name for name in stored if name not in HIDDEN}


def create_for_target(db: Db, name: str, rows: str, has_entity: bool) -> None:
    stored = list(db.columns(rows))
    columns = [f"r.{ident(own)} AS {ident(public)}" for own, public in public_names(stored, has_entity).items()]
    joins = ""
    if has_entity:
        columns += ["e.id AS entity_id", "e.name AS entity_name"]
        joins = "LEFT JOIN state.identities i ON i.id = r._identity LEFT JOIN state.entities e ON e.id = i.entity"
    if "_from" in stored:
        columns += ["r._from AS valid_from", "r._to AS valid_to", "r._to IS NULL AS is_current"]
    db.run(f"CREATE OR REPLACE VIEW main.{ident(name)} AS SELECT {', '.join(columns)} FROM {rows} r {joins}")
