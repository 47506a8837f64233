"""Decides which entity each new source identity is, by the lookup entries of its task's catalog.

The result is the one that taking them in turn would give. It is reached in rounds, each set-based: a round settles
all the identities that no earlier, open one can sway or be swayed by.
"""

from etltui.catalog.values import comparable
from etltui.warehouse import ids
from etltui.warehouse.db import Db, now

_NAME_RANK = 1000
# An identity that matches several entities is queued against so many of them.
_MOST_RIVALS = 20


def catalog_tasks(task_id: int) -> str:
    """A query of the ids of the tasks whose entries are searched with this task's."""
    mine = f"(SELECT lower(catalog) FROM state.tasks WHERE id = {task_id})"
    return f"SELECT id FROM state.tasks WHERE id = {task_id} OR lower(catalog) = {mine}"


def match(db: Db, task_id: int, run: int) -> None:
    """Settles `_pending(n, type, name, strong, entity, keep)` in the order of `n`.

    `entity` is its present one, which wins a tie. `keep` is an entity to use in place of a new one.
    Fills `_decided(n, entity, created, reason)`, and writes the new entities and lookup entries.
    """
    db.put("_decided", "n BIGINT, entity INTEGER, created BOOLEAN, reason VARCHAR")
    if not (left := db.value("SELECT count(*) FROM _pending")):
        return
    db.temp(
        "_clues",
        f"""
        SELECT *, {comparable("value")} AS comparable FROM (
            SELECT n, type, entity AS present, list_transform(strong, lambda e: e.key) AS fields,
                   unnest(list_append(list_transform(strong, lambda e, i: {{field: e.key, value: e.value, rank: i}}),
                                      {{field: 'name', value: name, rank: {_NAME_RANK}}}), recursive := true)
            FROM _pending
        ) WHERE value IS NOT NULL
        """,
    )
    db.view(
        "_entries",
        f"""
        SELECT e.type, l.field, l.comparable, l.entity, l.task, l.task = {task_id} AS own, l.run IS NULL AS by_hand
        FROM state.lookups l JOIN state.entities e ON e.id = l.entity
        WHERE l.alive AND l.task IN ({catalog_tasks(task_id)})
        """,
    )
    while left:
        _find_candidates(db)
        _find_waiting(db)
        left -= _settle(db, run)
        _learn(db, task_id, run)


def _find_candidates(db: Db) -> None:
    """For each open identity, the entities that its best clue leads to."""
    db.temp(
        "_open_clues",
        """
        SELECT c.*, known IS NULL AS fresh FROM _clues c ANTI JOIN _decided USING (n)
        LEFT JOIN (SELECT DISTINCT type, field, comparable, true AS known FROM _entries WHERE own)
        USING (type, field, comparable)
        """,
    )
    db.temp(
        "_candidates",
        f"""
        WITH strong_fields AS (
            SELECT entity, list_sort(list(DISTINCT field)) AS has FROM _entries WHERE field <> 'name' GROUP BY entity
        ), named AS (
            -- Grouped first, so that thousands of hosts with one name cost no more than one.
            SELECT type, field, comparable, own, coalesce(has, []) AS has, list(DISTINCT entity) AS entities,
                   min(task) AS task, bool_or(by_hand) AS by_hand
            FROM (FROM _entries SEMI JOIN _open_clues USING (type, field, comparable))
            LEFT JOIN strong_fields USING (entity) GROUP BY ALL
        ), hits AS (
            -- No strong value matched if it came to the name, so a strong field that both have must differ.
            SELECT n, field, value, comparable, task, by_hand, has, present,
                   if(present IN entities, [present], entities[:{_MOST_RIVALS}]) AS entities
            FROM _open_clues JOIN named USING (type, field, comparable)
            WHERE field <> 'name' OR NOT list_has_any(fields, has)
            QUALIFY rank() OVER (PARTITION BY n ORDER BY rank, NOT own) = 1
        ), best AS (
            SELECT n, field, value, comparable, present, min(task) AS task, bool_or(by_hand) AS by_hand,
                   list_sort(list_distinct(flatten(list(entities)))) AS entities, min(has) AS has
            FROM hits GROUP BY ALL
        )
        SELECT * EXCLUDE (has, present) REPLACE (if(present IN entities, [present], entities) AS entities),
               n IN (
                   SELECT n FROM _open_clues c JOIN best b USING (n)
                   WHERE fresh AND c.field <> 'name' AND (c.field NOT IN has OR len(entities) > 1)
               ) AS adds_field
        FROM best
        """,
    )


def _find_waiting(db: Db) -> None:
    """An identity waits for an earlier one if what either would teach the catalog bears on the other."""
    db.temp(
        "_waiting",
        """
        -- Both have a strong value that the task is about to learn.
        SELECT n FROM _open_clues WHERE fresh AND field <> 'name'
        QUALIFY n > min(n) OVER (PARTITION BY type, field, comparable)
        UNION
        -- Both have one name. If they lead with the same strong field, that keeps them apart or joins them.
        SELECT n FROM _open_clues c JOIN (
            SELECT type, comparable, fields[1] AS lead, min(n) AS first
            FROM _open_clues WHERE field = 'name' GROUP BY ALL
        ) USING (type, comparable)
        WHERE field = 'name' AND first < n AND lead IS DISTINCT FROM fields[1]
        UNION
        -- Both aim at one entity, which may gain a strong field and from then on refuse a match by name.
        SELECT n FROM (
            SELECT n, adds_field, unnest(entities) AS entity, if(len(entities) > 1, comparable, NULL) AS torn_by
            FROM _candidates
        )
        QUALIFY adds_field AND min(n) OVER (PARTITION BY entity)
                               < if(torn_by IS NULL, n, min(n) OVER (PARTITION BY entity, torn_by))
        """,
    )


def _settle(db: Db, run: int) -> int:
    """Fills `_round`, and makes its new entities."""
    first = ids.last(db, "entities")
    settled = db.temp(
        "_round",
        f"""
        WITH taken AS (
            SELECT n FROM _open_clues SEMI JOIN _entries USING (type, field, comparable) WHERE field = 'name'
        ), ready AS (
            SELECT n, p.type, coalesce(p.name, strong[1].value) AS name, keep, entities, c.field AS deciding,
                   len(entities) IS DISTINCT FROM 1 AS created, c.field || ' ''' || c.value || '''' AS clue,
                   CASE WHEN NOT created
                        THEN clue || ' is in the lookup entries of ' || t.name || if(by_hand, ', added by hand', '')
                        WHEN entities IS NOT NULL THEN clue || ' matches several entities, so none was chosen'
                        WHEN taken.n IS NOT NULL
                        THEN 'the name ''' || p.name || ''' is known, but a strong field differs'
                        ELSE 'no lookup entry has ' || array_to_string(list_append(
                            list_transform(strong, lambda e: e.key || ' ''' || e.value || ''''),
                            'name ''' || p.name || ''''
                        ), ' or ') END AS reason
            FROM _pending p ANTI JOIN _decided USING (n) ANTI JOIN _waiting USING (n)
            LEFT JOIN _candidates c USING (n) LEFT JOIN taken USING (n) LEFT JOIN state.tasks t ON t.id = c.task
        )
        SELECT *, (CASE WHEN NOT created THEN entities[1] WHEN keep IS NOT NULL THEN keep
                        ELSE {first} + row_number() OVER (PARTITION BY created AND keep IS NULL ORDER BY n)
                   END)::INTEGER AS entity
        FROM ready
        """,
    )
    new = "SELECT type, name, false AS renamed, false AS dismissed, ?::TIMESTAMP AS discovered_at FROM _round"
    _insert(db, "entities", f"{new} WHERE entity > {first} ORDER BY entity", run, now())
    suspects = "SELECT unnest(entities) AS a, entity AS b, 'suspect' AS verdict, reason FROM _round WHERE created"
    _insert(db, "pairs", f"FROM ({suspects}) ORDER BY b, a", run)
    db.run("INSERT INTO _decided SELECT n, entity, created, reason FROM _round")
    return settled


def _learn(db: Db, task_id: int, run: int) -> None:
    """Gives the task its own entry for each value of the identities just settled, so that it depends on no other.

    A name may stand for several entities, unless a user said which. A strong value keeps to the one that it has.
    """
    _insert(
        db,
        "lookups",
        f"""
        SELECT {task_id} AS task, field, arg_min(value, n) AS value, comparable, r.entity
        FROM _open_clues c JOIN _round r USING (n)
        WHERE fresh OR (created AND field = deciding) OR (field = 'name' AND NOT EXISTS (
            FROM _entries x WHERE x.own AND x.type = c.type AND x.field = 'name' AND x.comparable = c.comparable
                              AND (x.entity = r.entity OR (x.by_hand AND NOT created))
        ))
        GROUP BY ALL ORDER BY entity, field, comparable
        """,
        run,
    )


def _insert(db: Db, table: str, rows: str, run: int, *params: object) -> None:
    ids.insert(db, table, f"SELECT *, {run} AS run FROM ({rows})", *params)
