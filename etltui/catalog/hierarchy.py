"""The domain tree as it stands: loaded links and moves by hand together."""

import graphlib
from collections import defaultdict
from collections.abc import Mapping

from etltui.model.catalog import DomainNode
from etltui.model.errors import EtlError
from etltui.warehouse.db import Db

OPEN_LINKS = "(FROM etl.hierarchy WHERE valid_to IS NULL)"


def below(domain: int) -> str:
    """A query of the ids of everything under a domain, at any depth."""
    return f"""
        WITH RECURSIVE links AS MATERIALIZED {OPEN_LINKS}, below(id) AS (
            SELECT child_id FROM links WHERE parent_id = {domain}
            UNION SELECT child_id FROM links JOIN below ON parent_id = below.id
        ) FROM below
    """


def _parents(db: Db) -> dict[int, list[int]]:
    """Of each entity that is a domain or holds something: only those shape the tree."""
    return dict(
        db.rows(f"""
            WITH links AS MATERIALIZED {OPEN_LINKS}
            SELECT child_id, list(DISTINCT parent_id) FROM links WHERE parent_id IS NOT NULL AND child_id IN (
                SELECT id FROM state.entities WHERE type = 'domain' UNION ALL SELECT parent_id FROM links
            ) GROUP BY ALL
        """)
    )


def holders(db: Db, domain: int) -> set[int]:
    """A domain and all that are above it."""
    parents, found, waiting = _parents(db), set[int](), {domain}
    while waiting:
        found |= waiting
        waiting = {parent for child in waiting for parent in parents.get(child, [])} - found
    return found


def cycle(db: Db, survivors: Mapping[int, int] = {}) -> int | None:
    """An entity that is inside itself, or that would be if each key of `survivors` were merged into its value."""
    order = graphlib.TopologicalSorter[int]()
    for child, parents in _parents(db).items():
        node = survivors.get(child, child)
        order.add(node, *({survivors.get(parent, parent) for parent in parents} - {node}))
    try:
        order.prepare()
    except graphlib.CycleError as error:
        return int(error.args[1][0])
    return None


def refuse_cycle(db: Db, survivors: Mapping[int, int] = {}) -> None:
    if entity := cycle(db, survivors):
        name = db.value("SELECT name FROM state.entities WHERE id = ?", entity)
        raise EtlError(f"That would make a cycle: {name} would be inside itself", "Move it out first.", usage=True)


def tree(db: Db) -> list[DomainNode]:
    """Depth first. A domain with two parents is listed under both, and opened under the first."""
    listed = "SELECT id, name FROM state.entities WHERE type = 'domain' AND alive AND merged_into IS NULL"
    names = dict(db.rows(f"{listed} AND NOT dismissed ORDER BY lower(name), id"))
    members = dict(db.rows(f"SELECT parent_id, count(DISTINCT child_id) FROM {OPEN_LINKS} GROUP BY ALL"))
    parents, children = _parents(db), defaultdict(list)
    for domain in names:
        for parent in names.keys() & parents.get(domain, []) or {0}:
            children[parent].append(domain)
    nodes: list[DomainNode] = []
    opened: set[int] = set()
    # Undoing a run can close a loop, which no root leads to. Its domains are listed all the same.
    for root in [*children[0], *names]:
        waiting = [] if root in opened else [(root, 0)]
        while waiting:
            domain, depth = waiting.pop()
            nodes.append(DomainNode(domain, names[domain], depth, members.get(domain, 0)))
            if domain not in opened:
                opened.add(domain)
                waiting += [(child, depth + 1) for child in reversed(children[domain])]
    return nodes
