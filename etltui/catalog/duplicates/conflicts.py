"""Which entities must stay out of one group, though each resembles a third."""

from collections import defaultdict

from etltui.catalog.duplicates.candidates import VERDICTS
from etltui.warehouse.db import Db

_PAIRED = "SELECT unnest([a, b]) FROM _dup_pairs"


class Conflicts:
    """Reads the tables that `find_pairs` left, for the entities that it paired."""

    def __init__(self, db: Db) -> None:
        self._paired = set(db.rows("SELECT a, b FROM _dup_pairs"))
        self._distinct = set(db.rows(f"SELECT a, b FROM ({VERDICTS}) WHERE verdict = 'distinct'"))
        self._tasks: dict[int, list[int]] = dict(
            db.rows(f"SELECT entity, list(DISTINCT task) FROM _dup_listed WHERE entity IN ({_PAIRED}) GROUP BY ALL")
        )
        self._fields: defaultdict[int, dict[str, tuple[list[int], bool, int]]] = defaultdict(dict)
        for entity, field, keys, decisive, sources in db.rows(
            f"""
            SELECT entity, field, list(key), bool_or(decisive), bit_or(if(kind = 'place', sources, 0))
            FROM _dup_values
            WHERE entity IN ({_PAIRED}) AND field IN (SELECT field FROM _dup_values WHERE decisive OR kind = 'place')
            GROUP BY ALL
            """
        ):
            self._fields[entity][field] = (keys, decisive, sources)

    def between(self, x: int, y: int) -> bool:
        """A user's verdict and a differing identifier always count.

        A different place, or a source that lists both, counts unless the two were paired in spite of it.
        """
        pair = (x, y) if x < y else (y, x)
        if pair in self._distinct:
            return True
        paired = pair in self._paired
        theirs = self._fields[y]
        for field, (keys, decisive, sources) in self._fields[x].items():
            if field in theirs:
                their_keys, their_decisive, their_sources = theirs[field]
                elsewhere = sources & their_sources and not paired
                if (decisive or their_decisive or elsewhere) and set(keys).isdisjoint(their_keys):
                    return True
        return not paired and not set(self._tasks[x]).isdisjoint(self._tasks[y])
