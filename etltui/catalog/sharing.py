"""Putting two tasks in one catalog."""

from etltui.catalog.matching import catalog_tasks
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.task import Task
from etltui.warehouse import ids
from etltui.warehouse.changes import Proposal
from etltui.warehouse.db import Db
from etltui.warehouse.journal import Journal
from etltui.warehouse.sql import among

# A value that more entities than this answer to says nothing about any two of them.
_COMMON = 20


def catalog_for(db: Db, task: Task, other: Task) -> str | None:
    """The other's catalog, else this task's, else a new one named after the other. None if they already share."""
    rules = []
    for each in (other, task):
        if not each.config.entity:
            raise EtlError(f"{each.name} has no entity, so it has no catalog to share", usage=True)
        rules.append(each.config.entity)
    theirs, mine = (rule.catalog for rule in rules)
    if task.name == other.name or (theirs and mine and theirs.lower() == mine.lower()):
        return None
    taken = set(db.values("SELECT lower(catalog) FROM state.tasks"))
    name = other.name
    while name.lower() in taken:
        name += "_shared"
    return theirs or mine or name


def share(db: Db, task: Task, other: Task, catalog: str) -> Proposal:
    """Their entries come along. Where those disagree about a value, the entities are queued to be reconciled."""
    pair = [ids.task_id(db, each.name) or 0 for each in (task, other)]
    stays = pair[1] if other.config.entity and other.config.entity.catalog == catalog else pair[0]
    joins = pair[0] if stays == pair[1] else pair[1]
    collisions = db.temp(
        "_collisions",
        f"""
        WITH entries AS (
            SELECT l.*, e.type, t.name AS task_name
            FROM state.lookups l JOIN state.entities e ON e.id = l.entity JOIN state.tasks t ON t.id = l.task
            WHERE l.alive AND (l.task = {joins} OR l.task IN ({catalog_tasks(stays)}))
            QUALIFY count(DISTINCT entity) OVER (PARTITION BY type, field, comparable) BETWEEN 2 AND {_COMMON}
        )
        SELECT least(x.entity, y.entity) AS a, greatest(x.entity, y.entity) AS b, 'suspect' AS verdict,
               min(x.task_name || ' and ' || y.task_name || ' share a catalog, and both know '
                   || field || ' ''' || x.value || '''') AS reason
        FROM entries x JOIN entries y USING (type, field, comparable)
        WHERE x.task = {joins} AND y.task <> {joins} AND x.entity <> y.entity GROUP BY ALL ORDER BY ALL
        """,
    )

    def apply(journal: Journal) -> None:
        journal.set("tasks", "catalog", f"SELECT id, ? FROM state.tasks WHERE {among('id', pair)}", catalog)
        journal.add("pairs", "FROM _collisions")

    summary = f"{task.name} shares the catalog '{catalog}' with {other.name}"
    return Proposal("share", Effect(summary, {"collisions queued to reconcile": collisions}), apply)
