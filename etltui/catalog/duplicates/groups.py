"""Joins pairs into groups, surest link first, and never across a conflict."""

from dataclasses import dataclass, field
from itertools import product, takewhile, zip_longest

import msgspec

from etltui.catalog.duplicates.candidates import VERDICTS
from etltui.catalog.duplicates.conflicts import Conflicts
from etltui.catalog.duplicates.pairs import MOST_REASONS, find_pairs
from etltui.warehouse.db import Db

_SURE = 0.95
_CONTESTED = "against: another entity fits too"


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
    suspect: bool


@dataclass(slots=True, eq=False)
class _Cluster:
    entities: list[int]
    links: list[_Link] = field(default_factory=list)
    confidence: float = 1.0
    notes: list[str] = field(default_factory=list)  # reasons that must not be crowded out

    def join(self, other: "_Cluster", link: _Link) -> None:
        self.entities += other.entities
        self.links += [*other.links, link]
        self.notes += other.notes
        self.confidence = min(self.confidence, other.confidence, link.confidence)

    def contest(self, rival: _Link) -> None:
        """Takes account of a link that it had to refuse: that one may be the true one."""
        if self.links and self.confidence >= _SURE:
            odds = _odds(self.confidence)
            self.confidence = round(odds / (1 + odds + _odds(rival.confidence)), 3)
            if self.confidence < _SURE:
                self.notes.append(_CONTESTED)

    def group(self) -> Group:
        # Each link's best reason comes before any link's second, the weakest link first.
        by_rank = zip_longest(*(link.reasons for link in reversed(self.links)))
        reasons = dict.fromkeys([*self.notes, *(reason for rank in by_rank for reason in rank if reason)])
        # Links spell names differently, but one remark on that is enough, after the identifiers that they share.
        for repeated in [reason for reason in reasons if _about_names(reason) and reason not in self.notes][1:]:
            del reasons[repeated]
        identifiers = {reason for link in self.links for reason in takewhile(_is_shared, link.reasons)}
        kept = list(reasons)[: max(MOST_REASONS, len(set(self.notes)))]
        shared = [reason for reason in kept if reason in self.notes or reason in identifiers]
        kept = sorted(kept, key=lambda reason: (reason.startswith("against:"), reason not in shared))
        return Group(sorted(self.entities), self.confidence, kept)


def _is_shared(reason: str) -> bool:
    return reason.startswith("same ") and not _about_names(reason)


def _about_names(reason: str) -> bool:
    return reason.startswith(("names ", "same name "))


def find_groups(db: Db) -> list[Group]:
    """The queue of likely duplicates, surest first.

    An entity is in one group at most, except that a pair which matching queued and which fits no group is listed by
    itself, always below 0.95.
    """
    find_pairs(db)
    links = [
        _Link(*row)
        for row in db.rows(
            f"""
            SELECT a, b, confidence, reasons, s.verdict IS NOT NULL
            FROM _dup_pairs
            LEFT JOIN (SELECT DISTINCT a, b, verdict FROM ({VERDICTS}) WHERE verdict = 'suspect') s USING (a, b)
            ORDER BY confidence DESC, a, b
            """
        )
    ]
    conflicts = Conflicts(db)
    clusters: dict[int, _Cluster] = {}
    leftovers: list[Group] = []
    for link in links:
        db.check()
        one = clusters.get(link.a) or _Cluster([link.a])
        other = clusters.get(link.b) or _Cluster([link.b])
        if one is not other:
            if any(conflicts.between(x, y) for x, y in product(one.entities, other.entities)):
                one.contest(link)
                other.contest(link)
                if link.suspect:
                    leftovers.append(Group([link.a, link.b], min(link.confidence, 0.5), link.reasons))
                continue
            one.join(other, link)
            clusters.update(dict.fromkeys(one.entities, one))
        if link.suspect:
            one.notes.append(link.reasons[0])
    groups = [cluster.group() for cluster in set(clusters.values())] + leftovers
    return sorted(groups, key=lambda group: (-group.confidence, group.entities))


def _odds(confidence: float) -> float:
    return confidence / (1 - confidence)
