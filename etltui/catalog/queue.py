"""The queue of likely duplicates, kept between requests so that clearing it one by one never waits for the finder."""

import threading

from etltui.catalog.duplicates import Group, find_groups
from etltui.model.catalog import Duplicates
from etltui.warehouse.db import Db
from etltui.warehouse.sql import among

# What runs have done to the catalog, and the last change that was not a verdict on the queue itself.
_VERSION = """
    SELECT (SELECT count(*) || ' ' || coalesce(max(id), 0) FROM state.identities),
           (SELECT count(run) FROM state.journal),
           (SELECT max(id) FROM state.changes WHERE kind NOT IN ('merge', 'distinct')),
           (SELECT max(id) FROM state.changes)
"""


class Queue:
    def __init__(self) -> None:
        self._finding = threading.Lock()
        self._version: tuple[object, ...] = ()
        self._groups: list[Group] = []

    def get(self, db: Db, *, exact: bool = False) -> list[Duplicates]:
        """Surest first. Unless `exact`, groups settled since the last search are just left out."""
        with self._finding:
            version = db.row(_VERSION)
            groups: list[Group] | None = self._groups
            if version != self._version:
                groups = None if exact or version[:3] != self._version[:3] else self._unsettled(db)
            if groups is None:
                groups = self._groups = find_groups(db)
                self._version = version
        members = among("id", [entity for group in groups for entity in group.entities])
        about = {row[0]: row for row in db.rows(f"SELECT id, name, renamed FROM state.entities WHERE {members}")}
        return [
            Duplicates(
                group.entities,
                group.confidence,
                group.reasons,
                [about[entity][1] for entity in group.entities],
                # The one renamed by hand, else the oldest.
                min(group.entities, key=lambda entity: (not about[entity][2], entity)),
            )
            for group in groups
        ]

    def _unsettled(self, db: Db) -> list[Group] | None:
        """None if a verdict covered part of a group only, or reached outside it."""
        merged = dict(db.rows("SELECT id, merged_into FROM state.entities WHERE merged_into IS NOT NULL"))
        survivors = db.values(
            "SELECT DISTINCT after::INTEGER FROM state.journal WHERE col = 'merged_into' AND change > ?",
            self._version[3] or 0,
        )
        grown = set(survivors)
        apart = set(db.rows("SELECT least(a, b), greatest(a, b) FROM state.pairs WHERE alive AND verdict = 'distinct'"))
        left = []
        for group in self._groups:
            pairs = [(a, b) for a in group.entities for b in group.entities if a < b]
            if len({merged.get(entity, entity) for entity in group.entities}) == 1 or apart.issuperset(pairs):
                continue
            if any(entity in merged or entity in grown for entity in group.entities) or not apart.isdisjoint(pairs):
                return None
            left.append(group)
        return left
