"""Renaming entities, moving them between domains, and dismissing them."""

from etltui.catalog import browse, hierarchy
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.text import some
from etltui.warehouse.changes import Proposal
from etltui.warehouse.db import Db, now
from etltui.warehouse.journal import Journal
from etltui.warehouse.sql import among

MAX_NAME = 500


def _checked(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise EtlError(f"A name takes from 1 to {MAX_NAME} characters", usage=True)
    return name.strip()


def create(journal: Journal, kind: str, name: str, *, renamed: bool) -> int:
    """An entity that a change makes, and no run."""
    row = "SELECT ? AS type, ? AS name, ? AS renamed, false AS dismissed, ?::TIMESTAMP AS discovered_at"
    return journal.add("entities", row, kind, name, renamed, now())[0]


def rename(db: Db, entity: int, name: str) -> Proposal:
    old, kind = browse.living(db, [entity])[entity]
    name = _checked(name)
    if name == old:
        return Proposal("rename", Effect(f"It is already called {name}"), empty=True)
    namesakes = "SELECT id FROM etl.entities WHERE lower(name) = lower(?) AND type = ? AND id <> ? LIMIT 1"
    notes = [f"Entity {other} has that name too." for other in db.values(namesakes, name, kind, entity)]

    def apply(journal: Journal) -> None:
        journal.set("entities", "name", "SELECT ?, ?", entity, name)
        journal.set("entities", "renamed", "SELECT ?, true", entity)

    return Proposal("rename", Effect(f"Rename {old} to {name}", notes=notes), apply)


def _place(journal: Journal, children: str, parent: int | None) -> None:
    rows = f"SELECT id AS child, ?::INTEGER AS parent, ?::TIMESTAMP AS since FROM state.entities WHERE {children}"
    journal.add("placements", rows, parent, now())


def move(db: Db, entities: list[int], domain: int | str | None) -> Proposal:
    names = some([name for name, _ in browse.living(db, entities).values()])
    parent, notes = _find_domain(db, domain), []
    if parent:
        label, kind = browse.living(db, [parent])[parent]
        if kind != "domain":
            raise EtlError(f"{label} is a {kind}, not a domain", usage=True)
        if not hierarchy.holders(db, parent).isdisjoint(entities):
            raise EtlError(f"That would make a cycle: {label} would be inside itself", usage=True)
    elif domain is not None:
        label = _checked(str(domain))
        notes.append(f"There was no domain {label}; this makes it.")

    def apply(journal: Journal) -> None:
        target = parent
        if domain is not None and not parent:
            target = create(journal, "domain", label, renamed=True)
        _place(journal, among("id", entities), target)
        if target:
            back = among("id", [*entities, target])
            journal.set("entities", "dismissed", f"SELECT id, false FROM state.entities WHERE {back}")

    summary = f"Take {names} out of all domains" if domain is None else f"Move {names} to {label}"
    moves = db.value(f"SELECT max(id) FROM state.placements WHERE alive AND {among('child', entities)}")
    return Proposal("move", Effect(summary, {"entities moved": len(set(entities))}, notes), apply, premise=moves)


def _find_domain(db: Db, domain: int | str | None) -> int | None:
    if not isinstance(domain, str):
        return domain
    found = db.values(
        "SELECT id FROM etl.entities WHERE type = 'domain' AND lower(name) = lower(?) ORDER BY id", domain.strip()
    )
    if len(found) > 1:
        raise EtlError(
            f"Several domains are called {domain}", f"Give the id of one: {some(list(map(str, found)))}.", usage=True
        )
    return int(found[0]) if found else int(domain) if domain.isdecimal() and len(domain) < 10 else None


def dismiss(db: Db, entities: list[int]) -> Proposal:
    names = some([name for name, _ in browse.living(db, entities).values()])
    note = "Their rows stay. An entity whose rows arrive again is newly discovered."
    effect = Effect(f"Dismiss {names}", {"entities dismissed": len(set(entities))}, [note])
    return Proposal("dismiss", effect, lambda journal: dismiss_now(journal, entities))


def dismiss_now(journal: Journal, entities: list[int]) -> None:
    """They leave their domains, and their members leave them. A member keeps its other domains."""
    if not entities:
        return
    leaves = f"({among('child_id', entities)} OR {among('parent_id', entities)})"
    remaining = f"""
        SELECT child_id AS child, unnest(coalesce(list(parent_id) FILTER (NOT {leaves}), [NULL])) AS parent
        FROM {hierarchy.OPEN_LINKS} WHERE parent_id IS NOT NULL GROUP BY child_id HAVING bool_or({leaves})
    """
    journal.add("placements", f"SELECT *, ?::TIMESTAMP AS since FROM ({remaining}) ORDER BY ALL", now())
    journal.set("entities", "dismissed", f"SELECT id, true FROM state.entities WHERE {among('id', entities)}")
