"""The resolve step: gives each source identity of a chunk its id and its entity."""

from etltui.catalog import matching
from etltui.model.runs import Entities
from etltui.model.text import count
from etltui.warehouse import ids, views
from etltui.warehouse.db import Db, now
from etltui.warehouse.job import Job
from etltui.warehouse.journal import Journal

# The log names no more entities than this per chunk. The run's report has them all.
MOST_LOGGED = 200


def begin_run(db: Db) -> None:
    """`_met` has the entities that the run has counted."""
    db.put("_met", "entity INTEGER, created BOOLEAN")


def resolve(job: Job) -> Entities:
    """Turns `_arrived` into `_resolved(who, identity, entity)`. Counts the entities that the run had not met yet."""
    db, journal = job.db, Journal(job.db, run=job.run)
    mine = f"(FROM state.identities WHERE task = {job.task_id})"
    pending = db.temp(
        "_pending",
        f"""
        -- The best identified go first, so that the others can find them.
        SELECT row_number() OVER (
                   ORDER BY len(a.strong) DESC, list_transform(a.strong, lambda e: e.key), who < 0, first_row
               ) AS n,
               a.type, key, a.name, a.strong, i.id AS identity, i.entity, NULL::INTEGER AS keep
        FROM (FROM _arrived QUALIFY row_number() OVER (PARTITION BY key ORDER BY who DESC) = 1) a
        LEFT JOIN {mine} i USING (key) WHERE i.stale IS NOT false
        """,
    )
    matching.match(db, job.task_id, job.run)
    if pending:
        _store_identities(job, journal)
    db.temp("_resolved", f"SELECT who, i.id AS identity, i.entity FROM _arrived JOIN {mine} i USING (key)")
    if job.task.config.entity and (job.task.config.entity.attributes or job.task.load.attributes):
        patched = "json_merge_patch(coalesce(i.attributes, '{}'), a.attributes)"
        journal.set(
            "identities", "attributes", f"SELECT id, {patched} FROM _arrived a JOIN {mine} i USING (key) WHERE who > 0"
        )
    returned = "FROM state.entities WHERE dismissed AND id IN (SELECT entity FROM _resolved)"
    if db.rows(f"{returned} LIMIT 1"):
        journal.set("entities", "discovered_at", f"SELECT id, ?::TIMESTAMP {returned}", now())
        journal.set("entities", "dismissed", f"SELECT id, false {returned}")
    return _report(job)


def withdraw_unlinked(job: Job) -> int:
    """Takes back, and counts, the chunk's new entities that only rejected links named.

    A cycle can be seen only between entities, so they had to be made first.
    """
    db = job.db
    linked = f"SELECT unnest([_identity, _parent]) FROM {job.store.readable(views.LINKS)} WHERE _run = {job.run}"
    withdrawn = db.temp(
        "_withdrawn",
        f"""
        SELECT entity FROM _findings WHERE action = 'created'
        EXCEPT SELECT entity FROM state.identities WHERE id IN ({linked})
        """,
    )
    gone = "IN (FROM _withdrawn)"
    theirs = f"SELECT id FROM state.identities WHERE entity {gone}"
    db.run(f"DELETE FROM state.journal WHERE run = {job.run} AND tbl = 'identities' AND id IN ({theirs})")
    for table in ("state.identities", "state.lookups", "_met"):
        db.run(f"DELETE FROM {table} WHERE entity {gone}")
    db.run(f"DELETE FROM state.pairs WHERE a {gone} OR b {gone}")
    db.run(f"DELETE FROM state.entities WHERE id {gone}")
    job.store.record(lambda: db.run(f"DELETE FROM warehouse.state.findings WHERE run = {job.run} AND entity_id {gone}"))
    if withdrawn:
        job.report.log(5, f"Took back {count(withdrawn, 'new entity')} that only rejected rows named")
    return withdrawn


def _store_identities(job: Job, journal: Journal) -> None:
    db = job.db
    # The source that an entity had first keeps the say over samples that two of its sources bring.
    new = db.temp(
        "_placed",
        f"""
        SELECT p.*, d.entity AS decided, coalesce(own_rank, last_rank + 1, 0) AS rank
        FROM _pending p JOIN _decided d USING (n)
        LEFT JOIN (
            SELECT entity, min(rank) FILTER (task = {job.task_id}) AS own_rank, max(rank) AS last_rank
            FROM state.identities WHERE entity IN (SELECT entity FROM _decided) GROUP BY entity
        ) r ON r.entity = d.entity
        """,
    )
    if again := db.value("SELECT count(identity) FROM _placed"):
        journal.set("identities", "rank", "SELECT identity, rank FROM _placed WHERE decided <> entity")
        journal.set("identities", "entity", "SELECT identity, decided FROM _placed")
        journal.set("identities", "stale", "SELECT identity, false FROM _placed")
    db.run(f"""
        INSERT INTO state.identities
        SELECT {ids.reserve(db, "identities", new - again)} + row_number() OVER (ORDER BY n) - 1, {job.task_id},
               type, key, name, map_from_entries(strong), NULL, decided, rank, false, {job.run}
        FROM _placed WHERE identity IS NULL
    """)


def _report(job: Job) -> Entities:
    """A simulation explains every entity. A real run explains those that it had to decide."""
    db = job.db
    db.temp(
        "_findings",
        """
        SELECT coalesce(a.name, a.strong[1].value) AS name, a.type, if(d.created, 'created', 'matched') AS action,
               e.id AS entity, e.name AS entity_name, d.n IS NOT NULL AS decided,
               coalesce(d.reason, 'this task has loaded it before') AS reason,
               coalesce(a.strong[1].key, 'name') AS field, coalesce(a.strong[1].value, a.name) AS value
        FROM _arrived a JOIN _resolved r USING (who) JOIN state.entities e ON e.id = r.entity
        LEFT JOIN _pending p USING (key) LEFT JOIN _decided d USING (n)
        WHERE e.id NOT IN (SELECT entity FROM _met)
        QUALIFY row_number() OVER (PARTITION BY e.id ORDER BY d.created DESC NULLS LAST, first_row) = 1
        """,
    )
    db.run("INSERT INTO _met SELECT entity, action = 'created' FROM _findings")
    created, matched = db.row(
        "SELECT count(*) FILTER (action = 'created'), count(*) FILTER (action = 'matched') FROM _findings"
    )
    job.store.record(
        lambda: db.run(f"""
            INSERT INTO warehouse.state.findings BY NAME
            SELECT {job.run} AS run, * EXCLUDE (decided) RENAME (entity AS entity_id)
            FROM _findings WHERE decided OR {job.store.simulated}
        """)
    )
    would = f"would create {count(created, 'entity')} and match {matched:,}"
    if created or matched:
        job.report.log(5, would if job.store.simulated else str(Entities(created, matched)))
    if job.report.level >= 6:
        told = f"SELECT name, action, entity_name, reason FROM _findings ORDER BY action, name LIMIT {MOST_LOGGED}"
        for name, action, entity_name, reason in db.rows(told):
            if action == "created":
                job.report.log(6, f"{name}  new entity: {reason}")
            else:
                job.report.log(9, f"{name}  is {entity_name}: {reason}")
        if created + matched > MOST_LOGGED:
            job.report.log(6, f"... and {created + matched - MOST_LOGGED:,} more, in the run's report")
    return Entities(created, matched)
