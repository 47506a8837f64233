"""Joins pairs into groups, surest link first, and never across a conflict."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

import msgspec

from etltui.catalog.duplicates.pairs import VERDICTS, find_pairs
from etltui.warehouse.db import Db

_MOST_REASONS = 5
_PAIRED = "SELECT unnest([a, b]) FROM _dup_pairs"


class Group(msgspec.Struct, frozen=True):
    """Entities that are probably one thing. `confidence` is that of the weakest link that holds them together."""

    entities: list[int]
    confidence: float
    reasons: list[str]


class _Link(msgspec.Struct, frozen=True, gc=False):
    a: int
    b: int
    confidence: float
    reasons: list[str]


@dataclass(slots=True, eq=False)
class _Cluster:
    entities: list[int]
    links: list[_Link] = field(default_factory=list)


def find_groups(db: Db) -> list[Group]:
    """The queue of likely duplicates, surest first.

    An entity is in one group, except that a pair which matching queued, and which fits no group, is listed by itself.
    """
    find_pairs(db)
    links = [_Link(*row) for row in db.rows("FROM _dup_pairs ORDER BY confidence DESC, a, b")]
    if not links:
        return []
    apart = _Conflicts(db, links)
    suspects = set(db.rows(f"SELECT a, b FROM ({VERDICTS}) WHERE verdict = 'suspect'"))
    clusters: dict[int, _Cluster] = {}
    alone: list[_Cluster] = []
    for link in links:
        db.check()
        one = clusters.get(link.a) or _Cluster([link.a])
        other = clusters.get(link.b) or _Cluster([link.b])
        if one is other:
            continue
        if any(apart(x, y) for x, y in product(one.entities, other.entities)):
            if (link.a, link.b) in suspects:
                alone.append(_Cluster([link.a, link.b], [link]))
            continue
        one.entities += other.entities
        one.links += [*other.links, link]
        clusters.update(dict.fromkeys(one.entities, one))
    groups = [_group(cluster) for cluster in [*set(clusters.values()), *alone]]
    return sorted(groups, key=lambda group: (-group.confidence, group.entities))


class _Conflicts:
    """Tells whether two entities must stay out of one group."""

    def __init__(self, db: Db, links: list[_Link]) -> None:
        self._linked = {(link.a, link.b) for link in links}
        self._distinct = set(db.rows(f"SELECT a, b FROM ({VERDICTS}) WHERE verdict = 'distinct'"))
        self._tasks = dict(
            db.rows(f"SELECT entity, list(task) FROM _dup_listed WHERE entity IN ({_PAIRED}) GROUP BY ALL")
        )
        self._values: defaultdict[int, dict[str, tuple[list[int], bool, bool]]] = defaultdict(dict)
        for entity, name, keys, decisive, place in db.rows(
            f"""
            SELECT entity, field, list(key), bool_or(decisive), bool_or(kind = 'place') FROM _dup_values
            WHERE entity IN ({_PAIRED}) AND field IN (SELECT field FROM _dup_values WHERE decisive OR kind = 'place')
            GROUP BY ALL
            """
        ):
            self._values[entity][name] = (keys, decisive, place)

    def __call__(self, x: int, y: int) -> bool:
        pair = (min(x, y), max(x, y))
        if pair in self._distinct:
            return True
        linked = pair in self._linked
        theirs = self._values[y]
        for name, (keys, decisive, place) in self._values[x].items():
            if name in theirs and set(keys).isdisjoint(theirs[name][0]):
                if decisive or theirs[name][1] or (place and not linked):
                    return True
        return not linked and not set(self._tasks[x]).isdisjoint(self._tasks[y])


def _group(cluster: _Cluster) -> Group:
    links = cluster.links[::-1]
    ranked = sorted(((rank, reason) for link in links for rank, reason in enumerate(link.reasons)), key=lambda r: r[0])
    reasons = list(dict.fromkeys(reason for _, reason in ranked))
    return Group(sorted(cluster.entities), links[0].confidence, reasons[:_MOST_REASONS])
