"""Real engines, killed at each boundary of a mover's run."""

import itertools
import os
import sqlite3
from contextlib import closing

import pytest

from tests.crash_engine import Engines, run
from tests.movers.moving import held, mover, ok, put

# Those before it belong to the recording of any run.
FIRST = 4
FILES = {"a.csv": "1" * 1000, "b.csv": "2" * 1000}


@pytest.fixture(scope="module")
def engines():
    with Engines() as made:
        yield made


def kills(engines, site, prepare):
    """Yields after each kill, a boundary later each time, until a run gets through."""
    prepare(0)
    with engines.start(site.root) as client:
        ok(run(client, "move"))
    for boundary in itertools.count(FIRST):
        prepare(boundary)
        with engines.start(site.root, die_at=boundary) as client:
            if ended := run(client, "move"):
                assert ok(ended) and boundary > FIRST + 2
                return
        yield boundary


def test_after_any_kill_each_file_reaches_its_reader_once_and_whole(engines, site):
    def prepare(n):
        put(site.root / f"drop{n}", FILES)
        mover(site, {"files": f"drop{n}", "after": "rename"}, f"inbox{n}")

    doubts = 0
    for n in kills(engines, site, prepare):
        inbox, drop = site.root / f"inbox{n}", site.root / f"drop{n}"
        # A reader takes what has a name so far.
        taken = {name: text for name, text in held(inbox).items() if not name.startswith(".")}
        for name in taken:
            (inbox / name).unlink()
        with engines.start(site.root) as client:
            again = run(client, "move")
        assert again.exit != "FAILED", again.message
        assert sorted([*taken.items(), *held(inbox).items()]) == sorted(FILES.items())
        # Only a source whose copy went before it was confirmed stays, and the run says so.
        stayed = [name for name in held(drop) if name in FILES]
        assert all(name in taken and name in again.message for name in stayed)
        doubts += bool(stayed)
    assert doubts


@pytest.mark.parametrize("to", ["out/n.csv", {"url": "sqlite:///out/n.db", "table": "t"}], ids=["file", "table"])
def test_after_any_kill_an_export_is_the_old_or_the_new_and_still_the_movers_own(engines, site, to):
    def prepare(n):
        mover(site, f"SELECT {n} AS n FROM range(3)", to)

    def exported():
        if isinstance(to, str):
            return [int(line) for line in (site.root / to).read_text().split()[1:]]
        with closing(sqlite3.connect(site.root / "out/n.db")) as reader:
            return [n for (n,) in reader.execute("SELECT n FROM t")]

    last = 0
    # Each run finds what the kill before it left, and the last one gets through.
    for n in kills(engines, site, prepare):
        assert exported() in ([last] * 3, [n] * 3)
        last = exported()[0]
    assert exported() == [n + 1] * 3 and len(os.listdir(site.root / "out")) == 1
