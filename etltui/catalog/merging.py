"""Merge, split and "not the same". They re-point source identities and lookup entries, and never touch a stored row."""

import itertools

from etltui.catalog import browse
from etltui.catalog.lookups import IDENTITY_VALUES
from etltui.model.catalog import Effect, Share
from etltui.model.errors import EtlError
from etltui.model.text import count, some
from etltui.warehouse import views
from etltui.warehouse.changes import Proposal
from etltui.warehouse.db import Db, now
from etltui.warehouse.journal import Journal
from etltui.warehouse.sql import among


def _check_groups(db: Db, groups: list[list[int]]) -> dict[int, tuple[str, str]]:
    named = browse.living(db, [entity for group in groups for entity in group])
    if not groups or any(len(set(group)) != len(group) or len(group) < 2 for group in groups):
        raise EtlError("That takes two different entities or more", usage=True)
    return named


def merge(db: Db, groups: list[list[int]]) -> Proposal:
    """Each group becomes its first entity, whose samples win where two have one at the same time."""
    named = _check_groups(db, groups)
    if len(named) < sum(map(len, groups)):
        raise EtlError("An entity is in two of these groups", "Merge one of them first.", usage=True)
    for group in groups:
        _check_mergeable(db, group, named)
    members = [(entity, group[0], n) for group in groups for n, entity in enumerate(group)]
    db.put("_members", "entity INTEGER, survivor INTEGER, position INTEGER", members)
    db.temp(
        "_joining",
        """
        SELECT i.id, i.task, entity, survivor, dense_rank() OVER (PARTITION BY survivor ORDER BY position, rank) - 1 AS rank
        FROM state.identities i JOIN _members USING (entity)
        """,
    )
    sources = db.rows("SELECT id, entity <> survivor FROM _joining ORDER BY id")
    rows = browse.rows_by_identity(db, [number for number, moves in sources if moves])
    overlap = db.value(f"""
        SELECT count(DISTINCT (entity, metric, subobject, ts)) - count(DISTINCT (survivor, metric, subobject, ts))
        FROM {views.METRICS} JOIN _joining ON id = _identity WHERE {among("_identity", [number for number, _ in sources])}
    """)
    notes = ["Where samples overlap the survivor's show. The others stay, and come back with a split."] * bool(overlap)
    overruled = """alive AND verdict = 'distinct' AND id IN (
        SELECT id FROM state.pairs JOIN _members x ON x.entity = a JOIN _members y ON y.entity = b WHERE x.survivor = y.survivor
    )"""
    if db.rows(f"FROM state.pairs WHERE {overruled} LIMIT 1"):
        notes.append("They were marked as not the same.")

    def apply(journal: Journal) -> None:
        journal.set("identities", "rank", "SELECT id, rank FROM _joining WHERE entity <> survivor")
        journal.set("identities", "entity", "SELECT id, survivor FROM _joining")
        journal.set(
            "lookups", "entity", "SELECT id, survivor FROM state.lookups JOIN _members USING (entity) WHERE alive"
        )
        losers = "FROM state.entities JOIN _members ON entity = coalesce(merged_into, id) WHERE position > 0"
        journal.set("entities", "merged_into", f"SELECT id, survivor {losers}")
        journal.remove("pairs", overruled)

    if len(groups) == 1:
        summary = f"Merge {some([named[entity][0] for entity in groups[0][1:]])} into {named[groups[0][0]][0]}"
    else:
        summary = f"Merge {count(len(groups), 'group')}: {some([named[group[0]][0] for group in groups])}"
    counts = {
        "entities merged away": len(members) - len(groups),
        "rows moved": sum(rows.values()),
        "samples that overlap": overlap,
    }
    return Proposal("merge", Effect(summary, counts, notes, offers=_offers(db)), apply, premise=[groups, sources])


def _check_mergeable(db: Db, group: list[int], named: dict[int, tuple[str, str]]) -> None:
    name, kind = named[group[0]]
    for entity in group:
        if named[entity][1] != kind:
            raise EtlError(
                f"{named[entity][0]} is a {named[entity][1]} and {name} a {kind}, so they cannot merge", usage=True
            )
        if kind == "domain" and set(group) & set(db.values(browse.below(entity))):
            raise EtlError(f"{named[entity][0]} holds another of these domains", "Move that one out first.", usage=True)


def _offers(db: Db) -> list[Share]:
    """Tasks that met the same things apart will go on doing so, until they share a catalog."""
    return db.structs(
        Share,
        """
        SELECT t.name AS task, arg_min(o.name, o.id) AS other
        FROM _joining j JOIN _joining k ON k.entity = j.survivor AND j.entity <> j.survivor
        JOIN state.tasks t ON t.id = j.task JOIN state.tasks o ON o.id = k.task
        WHERE t.id <> o.id AND NOT coalesce(lower(t.catalog) = lower(o.catalog), false) GROUP BY ALL ORDER BY ALL
        """,
    )


def distinct(db: Db, groups: list[list[int]]) -> Proposal:
    named = _check_groups(db, groups)
    pairs = [pair for group in groups for pair in itertools.combinations(sorted(group), 2)]

    def apply(journal: Journal) -> None:
        db.put("_pairs", "a INTEGER, b INTEGER", pairs)
        journal.add("pairs", "SELECT *, 'distinct' AS verdict FROM _pairs")

    names = [" and ".join(named[entity][0] for entity in group) for group in groups]
    effect = Effect(f"Not the same: {some(names, 2)}", {"pairs remembered": len(pairs)})
    return Proposal("distinct", effect, apply)


def split(db: Db, entity: int, task_id: int | None, entries: list[int]) -> Proposal:
    """Parts a task's identities, or those that some entries decide, from an entity."""
    name, kind = browse.living(db, [entity])[entity]
    own = f"FROM state.lookups WHERE alive AND entity = {entity}"
    for foreign in set(entries) - set(db.values(f"SELECT id {own}")):
        raise EtlError(
            f"Lookup entry {foreign} is not one of {name}'s", f"See them with: etltui entity show {entity}", usage=True
        )
    db.temp("_values", f"FROM {IDENTITY_VALUES} WHERE entity = {entity}")
    chosen = f"SELECT v.id FROM _values v JOIN ({own} AND {among('id', entries)}) USING (task, field, comparable)"
    which = f"task = {task_id}" if task_id else f"id IN ({chosen})"
    moving = db.values(f"SELECT id FROM state.identities WHERE entity = {entity} AND {which} ORDER BY rank, id")
    # Besides the chosen entries go those that only the moving identities answer to.
    theirs = f"SELECT task, field, comparable FROM _values GROUP BY ALL HAVING bool_and({among('id', moving)})"
    following = (
        f"task = {task_id}" if task_id else f"({among('id', entries)} OR (task, field, comparable) IN ({theirs}))"
    )
    entries = db.values(f"SELECT id {own} AND {following} ORDER BY id")
    if not moving and not entries:
        raise EtlError(
            f"That task does not feed {name}", f"See its sources with: etltui entity show {entity}", usage=True
        )
    if not db.rows(f"FROM _values WHERE NOT {among('id', moving)} LIMIT 1"):
        raise EtlError(f"That is all that feeds {name}, so nothing would be left of it", usage=True)
    former = _former_entity(db, entity, moving)
    new_name = (
        former[1]
        if former
        else db.value(f"SELECT value {own} AND {among('id', entries)} ORDER BY field <> 'name', id") or name
    )

    def apply(journal: Journal) -> None:
        if former:
            parted = former[0]
            journal.set("entities", "merged_into", "SELECT ?, NULL::INTEGER", parted)
        else:
            new = "SELECT ? AS type, ? AS name, false AS renamed, false AS dismissed, ?::TIMESTAMP AS discovered_at"
            (parted,) = journal.add("entities", new, kind, new_name, now())
        journal.set("identities", "entity", f"SELECT id, {parted} FROM state.identities WHERE {among('id', moving)}")
        journal.set("lookups", "entity", f"SELECT id, {parted} FROM state.lookups WHERE {among('id', entries)}")
        journal.add("pairs", "SELECT ? AS a, ? AS b, 'distinct' AS verdict", entity, parted)

    counts = {"rows moved": sum(browse.rows_by_identity(db, moving).values()), "lookup entries moved": len(entries)}
    effect = Effect(f"Split {new_name} from {name}", counts, ["They are remembered as not the same."])
    return Proposal("split", effect, apply, premise=[moving, entries])


def _former_entity(db: Db, entity: int, identities: list[int]) -> tuple[int, str] | None:
    """The entity that these identities were before a merge, which gets them back with its id and name."""
    found = db.rows(f"""
        SELECT e.id, e.name FROM state.entities e JOIN (
            SELECT arg_min(before, j.rowid)::INTEGER AS id FROM state.journal j
            WHERE tbl = 'identities' AND col = 'entity' AND {among("id", identities)}
              AND try_cast(before AS INTEGER) IN (SELECT id FROM state.entities WHERE alive AND merged_into = {entity})
            GROUP BY j.id
        ) USING (id) GROUP BY ALL
    """)
    return (found[0][0], found[0][1]) if len(found) == 1 else None
