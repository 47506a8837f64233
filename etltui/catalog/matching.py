"""Decides which entity each new source identity is, by the lookup entries of its task's catalog.

The result is the one that taking them in turn would give, those with most strong values first. It is reached in
rounds, each set-based: all that match are settled, then all that cannot match an earlier one become entities.
"""

from etltui.catalog.values import comparable
from etltui.warehouse import ids
from etltui.warehouse.db import Db, now

_NAME_RANK = 1000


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
            SELECT n, type, list_sort(list_transform(strong, lambda e: e.key)) AS fields,
                   unnest(list_append(list_transform(strong, lambda e, i: {{field: e.key, value: e.value, rank: i}}),
                                      {{field: 'name', value: name, rank: {_NAME_RANK}}}), recursive := true)
            FROM _pending
        ) WHERE value IS NOT NULL
        """,
    )
    db.view("_open_clues", "FROM _clues ANTI JOIN _decided USING (n)")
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
        left -= _accept_matches(db) or _create_entities(db, run)
        _learn(db, task_id, run)


def _find_candidates(db: Db) -> None:
    """For each open identity, the entities that its best clue leads to."""
    db.temp(
        "_candidates",
        """
        WITH named AS (
            -- Grouped first, so that thousands of hosts with one name cost no more than one.
            SELECT type, field, comparable, own, coalesce(has, []) AS has, list(entity) AS entities, min(task) AS task,
                   bool_or(by_hand) AS by_hand
            FROM (FROM _entries SEMI JOIN _open_clues USING (type, field, comparable))
            LEFT JOIN (
                SELECT entity, list_sort(list(DISTINCT field)) AS has FROM _entries WHERE field <> 'name' GROUP BY entity
            ) USING (entity)
            GROUP BY ALL
        ), hits AS (
            -- No strong value matched if it came to the name, so a strong field that both have must differ.
            SELECT n, field, value, task, by_hand, entities FROM _open_clues JOIN named USING (type, field, comparable)
            WHERE field <> 'name' OR NOT list_has_any(fields, has)
            QUALIFY rank() OVER (PARTITION BY n ORDER BY rank, NOT own) = 1
        )
        SELECT n, field, value, task, by_hand, if(p.entity IN entities, [p.entity], entities) AS entities,
               field = 'name' AND len(p.strong) > 0 AS adds_strong
        FROM (
            SELECT n, field, value, min(task) AS task, bool_or(by_hand) AS by_hand,
                   list_sort(list_distinct(flatten(list(entities)))) AS entities
            FROM hits GROUP BY ALL
        ) JOIN _pending p USING (n)
        """,
    )


def _accept_matches(db: Db) -> int:
    """Of those that would give one entity its strong values, only the first goes now: the rest may then differ."""
    return db.temp(
        "_round",
        """
        SELECT n, entities[1] AS entity, false AS created,
               field || ' ''' || value || ''' is in the lookup entries of ' || t.name
                   || if(by_hand, ', added by hand', '') AS reason
        FROM _candidates c JOIN state.tasks t ON t.id = c.task WHERE len(entities) = 1
        QUALIFY NOT adds_strong OR row_number() OVER (PARTITION BY entities[1] ORDER BY adds_strong, n) = 1
        """,
    )


def _create_entities(db: Db, run: int) -> int:
    created = db.temp(
        "_founders",
        """
        WITH firsts AS (SELECT type, field, comparable, fields, min(n) AS first FROM _open_clues GROUP BY ALL),
        waiting AS (
            SELECT n FROM _open_clues c JOIN firsts f USING (type, field, comparable)
            WHERE first < n AND (field <> 'name' OR NOT list_has_any(c.fields, f.fields))
        ), taken AS (
            SELECT n, value FROM _open_clues SEMI JOIN _entries USING (type, field, comparable) WHERE field = 'name'
        )
        SELECT n, type, coalesce(name, strong[1].value) AS name, c.entities AS rivals,
               CASE WHEN c.entities IS NOT NULL
                    THEN c.field || ' ''' || c.value || ''' matches ' || len(c.entities) || ' entities, so none was chosen'
                    WHEN taken.n IS NOT NULL THEN 'the name ''' || name || ''' is known, but a strong field differs'
                    ELSE 'no lookup entry has ' || array_to_string(list_append(
                        list_transform(strong, lambda e: e.key || ' ''' || e.value || ''''), 'name ''' || name || ''''
                    ), ' or ') END AS reason,
               keep, count(*) FILTER (keep IS NULL) OVER (ORDER BY n) - 1 AS position
        FROM _pending ANTI JOIN _decided USING (n) ANTI JOIN waiting USING (n)
        LEFT JOIN _candidates c USING (n) LEFT JOIN taken USING (n)
        """,
    )
    first = ids.reserve(db, "entities", db.value("SELECT count(*) FROM _founders WHERE keep IS NULL"))
    entity = f"coalesce(keep, {first} + position)::INTEGER"
    db.temp("_round", f"SELECT n, {entity} AS entity, true AS created, reason FROM _founders")
    db.run(
        f"""
        INSERT INTO state.entities
        SELECT {entity}, type, name, false, false, ?, NULL, ?, true FROM _founders WHERE keep IS NULL ORDER BY position
        """,
        now(),
        run,
    )
    suspects = f"SELECT unnest(rivals[:20]) AS a, {entity} AS b, 'suspect' AS verdict, reason FROM _founders"
    _insert(db, "pairs", f"FROM ({suspects}) ORDER BY b, a", run)
    return created


def _learn(db: Db, task_id: int, run: int) -> None:
    """Gives the task its own entry for each value of the identities just settled, so that it depends on no other."""
    db.run("INSERT INTO _decided FROM _round")
    _insert(
        db,
        "lookups",
        f"""
        SELECT {task_id} AS task, field, arg_min(value, n) AS value, comparable, r.entity
        FROM _clues c JOIN _round r USING (n)
        WHERE created OR NOT EXISTS (
            FROM _entries x WHERE x.own AND x.type = c.type AND x.field = c.field AND x.comparable = c.comparable
                              AND (x.entity = r.entity OR x.by_hand OR c.field <> 'name')
        )
        GROUP BY ALL ORDER BY entity, field, comparable
        """,
        run,
    )


def _insert(db: Db, table: str, rows: str, run: int) -> None:
    ids.insert(db, table, f"SELECT *, {run} AS run FROM ({rows})")
