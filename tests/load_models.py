"""Each load pattern in plain Python, a row at a time, as docs/patterns.md words it.

A row is (k, v, n): a key, a text, and a number from 1 to 9 that also serves as a version or a day of January.
"""

from collections import Counter

BAD = "bad"
ORDER = {"columns": {"n": "integer"}}
DATED = {"columns": {"n": {"type": "date", "format": "%Y-%m-%d"}}}


def day(n):
    return f"2026-01-0{n}"


class Model:
    pattern = ""
    source = ORDER
    # A file that fails does not hold up later ones.
    independent = False
    query = "SELECT k, v, n FROM t"

    def __init__(self, **options):
        self.options = options
        self.complete = options.get("deletes") == "missing"
        self.stored = {}

    def line(self, k, v, n):
        return ",".join([k or "", '""' if v == "" else v or "", str(n)])

    def good(self, k, v, n):
        return n != BAD and (k is not None or "key" not in self.options)

    def group(self, k, v, n):
        return k

    def load(self, rows):
        """Applies one file and counts it. If it fails, only its rejects count."""
        self.counts = Counter()
        good = [row for row in rows if self.good(*row)]
        self.counts["rejected"] = len(rows) - len(good)
        if rows and not good:
            return self.counts, False
        self.present = {k for k, _, _ in rows}
        self.apply(self.settle(good))
        return self.counts, True

    def settle(self, rows):
        groups = {}
        for row in rows:
            groups.setdefault(self.group(*row), []).append(row)
        winners = []
        for group in groups.values():
            top = max(n for _, _, n in group)
            best = [row for row in group if row[2] == top] if "order_by" in self.options else group
            wrong = sum(row != best[-1] for row in best)
            self.counts.update(rejected=wrong, repeated=len(group) - wrong - 1)
            winners.append(best[-1])
        return winners

    def absent(self, keys):
        return set(keys) - self.present if self.complete and None not in self.present else set()

    def apply(self, rows):
        for row in rows:
            old = self.stored.get(self.group(*row))
            if old and (old == row or ("order_by" in self.options and row[2] < old[2])):
                self.counts["unchanged"] += 1
            else:
                self.counts["updated" if old else "inserted"] += 1
                self.stored[self.group(*row)] = row
        self.delete(self.absent(self.stored))

    def delete(self, keys):
        for key in list(keys):
            self.counts["deleted"] += 1
            del self.stored[key]

    def rows(self):
        return list(self.stored.values())


class Current(Model):
    pattern = "current"


class KeyedFact(Model):
    pattern = "fact"
    independent = True


class Fact(KeyedFact):
    def settle(self, rows):
        return rows

    def apply(self, rows):
        if "replace_by" in self.options:
            self.delete(key for key, (_, v, _) in self.stored.items() if v in [row[1] for row in rows])
        self.add(rows)

    def add(self, rows):
        self.stored |= {object(): row for row in rows}
        self.counts["inserted"] += len(rows)


class Snapshot(Fact):
    pattern = "snapshot"
    independent = False

    def apply(self, rows):
        if Counter(rows) == Counter(self.rows()):
            self.counts["unchanged"] += len(rows)
        else:
            self.delete(self.stored)
            self.add(rows)


class Swap(Snapshot):
    pattern = "swap"


class Metrics(KeyedFact):
    """k is the host, v the metric and n the value, all at one time."""

    pattern = "metrics"
    query = "SELECT entity_name, metric, value::INTEGER FROM etl.metrics"
    source = {"name_pattern": "(?P<time>[0-9]{4}-[0-9-]+)"}

    def good(self, k, v, n):
        return bool(k and v and n != BAD)

    def group(self, k, v, n):
        return k, v


class Scd2(Model):
    """A key's history is a list of rows, in which None is a gap."""

    pattern = "scd2"
    query = """
        SELECT k, v, n, row_number() OVER by_time,
               CASE WHEN is_current THEN 'current' WHEN valid_to <= valid_from THEN 'empty'
                    WHEN valid_to = lead(valid_from) OVER by_time THEN 'followed'
                    WHEN valid_to > lead(valid_from) OVER by_time THEN 'overlaps' ELSE 'closed' END
        FROM t WINDOW by_time AS (PARTITION BY k ORDER BY valid_from)
    """

    def apply(self, rows):
        for row in rows:
            history = self.stored.setdefault(row[0], [])
            old = history[-1] if history else None
            self.counts["unchanged" if old == row else "updated" if old else "inserted"] += 1
            if old and (old == row or ("track" in self.options and old[1] == row[1])):
                history.pop()
            history.append(row)
        for key in self.absent(key for key, history in self.stored.items() if history[-1]):
            self.counts["deleted"] += 1
            self.stored[key].append(None)

    def rows(self):
        found = []
        for history in self.stored.values():
            ends = [*("followed" if row else "closed" for row in history[1:]), "current"]
            versions = [(row, end) for row, end in zip(history, ends, strict=True) if row]
            found += [(*row, place, end) for place, (row, end) in enumerate(versions, 1)]
        return found


class DatedScd2(Model):
    """A key's history is its versions by first day, each with its value and the last day that it was seen."""

    pattern = "scd2"
    source = DATED
    query = "SELECT k, v, day(valid_from), day(valid_to) FROM t"

    def line(self, k, v, n):
        return super().line(k, v, n if n == BAD else day(n))

    def group(self, k, v, n):
        return k, n

    def apply(self, rows):
        for k, v, n in sorted(rows, key=lambda row: row[2]):
            history = self.stored.setdefault(k, {})
            start = max((first for first in history if first <= n), default=None)
            if start is None:
                self.counts["updated" if history else "inserted"] += 1
                history[n] = (v, n)
                continue
            old, seen = history[start]
            self.counts["unchanged" if old == v else "updated"] += 1
            if old == v:
                history[start] = (v, max(seen, n))
                continue
            if seen >= n:
                history[start] = (old, start)
            if seen > n:
                history[seen] = (old, seen)
            history[n] = (v, n)

    def rows(self):
        return [
            (k, v, first, min((later for later in history if later > first), default=None))
            for k, history in self.stored.items()
            for first, (v, _) in history.items()
        ]


class Hierarchy(Model):
    """k is the child and v its parent. What is stored is each child's parents."""

    pattern = "hierarchy"
    query = """
        SELECT c.name, p.name, valid_to IS NULL FROM etl.hierarchy JOIN etl.entities c ON c.id = child_id
        LEFT JOIN etl.entities p ON p.id = parent_id
    """

    def __init__(self, **options):
        super().__init__(**options)
        self.closed = []

    def good(self, k, v, n):
        return bool(k and n != BAD)

    def settle(self, rows):
        links = {(k, v or None) for k, v, _ in rows}
        self.counts["repeated"] += len(rows) - len(links)
        return links

    def apply(self, links):
        gone = self.absent(self.stored) if not self.counts["rejected"] else set()
        for child in {k for k, _ in links} | gone:
            old, new = self.stored.get(child, set()), {v for k, v in links if k == child}
            gained, lost = len(new - old), len(old - new)
            moved = min(gained, lost)
            self.counts.update(unchanged=len(old & new), updated=moved, inserted=gained - moved, deleted=lost - moved)
            self.closed += [(child, parent, False) for parent in old - new]
            self.stored[child] = new

    def rows(self):
        return self.closed + [(child, parent, True) for child, parents in self.stored.items() for parent in parents]
