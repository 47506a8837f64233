"""Kills a real engine with SIGKILL, runs the task once more, and compares the warehouse with an unbroken run's.

    python -m tests.crash --kills 1000

It kills at every boundary of every scenario, and spends the rest of the kills on seeded random moments.
"""

import argparse
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import duckdb

from tests.crash_engine import BOUNDARIES, Engines, run
from tests.loading import Feed
from tests.site import Site

_KEY = {"key": ["k"]}
_COMPLETE = {"deletes": "missing"}
_PARTS = {"each_file": "part"}
_RENAME = {"after": "rename"}
# By task: its pattern, load options and source options.
TASKS = {
    "fact": ("fact", {}, _RENAME),
    "keyed_fact": ("fact", _KEY, {}),
    "replacing_fact": ("fact", {"replace_by": ["v"]}, {}),
    "current": ("current", _KEY | _COMPLETE, _PARTS),
    "scd2": ("scd2", _KEY | _COMPLETE, _RENAME),
    "dated_scd2": ("scd2", _KEY | {"as_of": "time"}, {}),
    "snapshot": ("snapshot", {}, _PARTS),
    "swap": ("swap", {}, _PARTS | _RENAME),
    "metrics": ("metrics", {"metric": "k", "value": "n"}, _RENAME),
    "hierarchy": ("hierarchy", {"parent": {"column": "v"}}, {}),
}
SCENARIOS = [*TASKS, "chain"]
_CHAINED = ["fact", "current", "scd2", "snapshot", "swap"]
_FILES = ["SELECT task, path, outcome, rows, moved FROM state.parts", "SELECT file, line, reason FROM state.rejects"]
_TOTALS = """
    SELECT task, sum(inserted), sum(updated), sum(deleted), sum(rejected), count(*) FILTER (exit IS NULL)
    FROM etl.runs WHERE task NOT IN ('chain', 'inner') GROUP BY task
"""


def _extract(number, rows, offset):
    """From one file to the next, keys come, go and change, a column is added, and one row is bad."""
    lines = ["k,host,v,n,time" + ",extra" * (number > 2)]
    for k in range(offset + number * 20, offset + number * 20 + rows):
        cells = f"{k},host{k % (10 + number)},v{(k + number * (k % 3)) % (4 + number)},{k % 7},2026-01-0{number}"
        lines.append(cells + ",x" * (number > 2))
    lines.append(f"{offset + number * 20 - 1},host0,v0,bad,2026-01-0{number}" + ",x" * (number > 2))
    return "\n".join(lines)


def _stamp_order(rows):
    """Stamps of a run's own time differ from run to run, so they are compared by their order."""
    stamps = sorted({cell for row in rows for cell in row if isinstance(cell, datetime)})
    ranks = {stamp: rank for rank, stamp in enumerate(stamps) if stamp >= datetime(2026, 2, 1)}
    return Counter(tuple(ranks.get(cell, cell) for cell in row) for row in rows)


def _state(root):
    """Call it while no engine runs."""
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as db:
        views = "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal AND view_name <> 'runs'"
        queries = [f"FROM {name}" for (name,) in db.execute(views).fetchall()]
        queries += [*_FILES, _TOTALS, "SELECT table_name FROM duckdb_tables()", "FROM state.checkpoints"]
        found = {query: _stamp_order(db.execute(query).fetchall()) for query in queries}
    return found | {"files": sorted(str(path.relative_to(root)) for path in root.glob("*/*.csv*"))}


class Scenario:
    """A workspace that has loaded one file per task and has two more pending, each of them a chunk."""

    def __init__(self, engines, folder, name, rows=500):
        self.engines, self.name = engines, name
        self.start, self.root = folder / name, folder / f"{name} copy"
        site, feeds = Site(self.start, process=True), []
        for task in _CHAINED if name == "chain" else [name]:
            pattern, load, source = TASKS[task]
            source = source | {"chunk_size": "1B", "columns": {"n": "integer"}}
            feeds.append(Feed(site, pattern, task, source=source, task={"entity": {"name": "host"}}, **load))
            feeds[-1].put(_extract(1, rows, 0), "1")
        if name == "chain":
            site.task("inner", f"kind: chain\nsteps: [{', '.join(_CHAINED[1:3])}]")
            site.task("chain", f"kind: chain\nsteps: [{_CHAINED[0]}, inner, {', '.join(_CHAINED[3:])}]")
        with engines.start(self.start) as client:
            assert run(client, name).exit == "WARNING"
        for feed in feeds:
            as_parts = feed.config["source"].get("each_file") == "part"
            (self.start / feed.name / "1.csv").unlink(missing_ok=True)
            feed.put(_extract(2, rows, 0), "2")
            feed.put(_extract(3, rows, 2 * rows * as_parts), "3")
        self._copy()
        with engines.start(self.root, die_at=0) as client:
            began = time.monotonic()
            assert run(client, name).rows.changed
        self.seconds = time.monotonic() - began
        self.boundaries = (self.root / BOUNDARIES).stat().st_size
        self.unbroken = _state(self.root)

    def _copy(self):
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(self.start, self.root)

    def kill_at_boundary(self, number):
        self._copy()
        with self.engines.start(self.root, die_at=number) as client:
            ended = run(client, self.name)
        return self._recover(ended)

    def kill_at_moment(self, fraction):
        """From another process, so anywhere: in a query, a commit, or the checkpoint with which an engine leaves."""
        self._copy()
        with self.engines.start(self.root) as client:
            timer = threading.Timer(fraction * self.seconds, os.kill, [client.engine_pid, signal.SIGKILL])
            timer.start()
            ended = run(client, self.name)
        timer.cancel()
        timer.join()
        return self._recover(ended)

    def _recover(self, ended):
        """Says when the kill came, or None if it came too late. Raises unless one more run puts everything right."""
        if self.engines.status != -signal.SIGKILL:
            return None
        with self.engines.start(self.root) as client:
            again = run(client, self.name)
        assert again.exit != "FAILED", again.message
        state = _state(self.root)
        differing = [part for part in state | self.unbroken if state.get(part) != self.unbroken.get(part)]
        assert not differing, differing
        return "after the run" if ended else "during the run"


def _kills(scenarios, options):
    for scenario in [] if options.random_only else scenarios:
        for number in range(1, scenario.boundaries + 1):
            yield scenario, scenario.kill_at_boundary, number
    chance = random.Random(options.seed)
    for scenario in itertools.cycle(scenarios):
        yield scenario, scenario.kill_at_moment, chance.random()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=SCENARIOS, action="append", help="a scenario; may be repeated")
    parser.add_argument("--random-only", action="store_true", help="leave out the kills at boundaries")
    options, outcomes, began = parser.parse_args(), Counter(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Engines() as engines:
        scenarios = [Scenario(engines, Path(folder), name) for name in options.only or SCENARIOS]
        for scenario, kill, when in _kills(scenarios, options):
            try:
                outcome = kill(when)
            except AssertionError as error:
                outcome = "WRONG"
                print(f"{scenario.name}, {kill.__name__}({when}): {error}", flush=True)
            if outcome:
                outcomes[kill.__name__, outcome] += 1
                if outcomes.total() % 100 == 0:
                    print(f"{outcomes.total()} kills", flush=True)
            if outcomes.total() == options.kills:
                break
    for (kind, outcome), kills in sorted(outcomes.items()):
        print(f"{kills:6} {kind.replace('_', ' ')}, {outcome}")
    wrong = sum(kills for (_, outcome), kills in outcomes.items() if outcome == "WRONG")
    print(f"{options.kills - wrong} of {options.kills} ended as an unbroken run, in {time.monotonic() - began:.0f} s")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
