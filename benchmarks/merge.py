"""Times the catalog's operations through a real engine: `python -m benchmarks.merge`."""

import argparse
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import duckdb

from etltui.client import launch
from etltui.client.client import Client
from etltui.client.watch import Watch
from etltui.model import requests as r
from etltui.model.tables import Window
from etltui.model.workspace import Workspace

_TASK = """
mode: production
source: {{files: {name}.csv}}
entity: {{name: host, strong: {{serial: serial}}}}
load: {{pattern: metrics}}
"""
_SCREEN = Window(limit=50)


def timed(client: Client, request: r.Request[Any]) -> tuple[float, Any]:
    started = perf_counter()
    answer = client.call(request)
    return perf_counter() - started, answer


def report(label: str, seconds: Iterable[float]) -> None:
    times = sorted(1000 * each for each in seconds)
    spread = f"  (median of {len(times)}, slowest {times[-1]:,.0f})" * (len(times) > 1)
    print(f"  {label:<44}{statistics.median(times):>8,.0f} ms{spread}", flush=True)


@contextmanager
def loaded(hosts: int, samples: int) -> Iterator[Client]:
    """Two tasks with private catalogs load the same hosts, at the same times: every sample overlaps another.

    Entity n is a duplicate of entity n + `hosts`.
    """
    print(f"{2 * hosts:,} entities, {samples:,} samples")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(Path(folder))
        client = Client(workspace)
        try:
            for name in "ab":
                rows = f"""
                    SELECT TIMESTAMP '2026-01-01' + to_minutes(n // {hosts}) AS time, 'cpu' AS metric,
                           n % 97 / 1.0 AS value, 'host' || n % {hosts} AS host, 'SN' || n % {hosts} AS serial
                    FROM range({samples // 2}) t(n)
                """
                duckdb.execute(f"COPY ({rows}) TO '{folder}/{name}.csv'").fetchall()
                (workspace.tasks / f"{name}.yaml").write_text(_TASK.format(name=name))
                run = Watch(client).result(client.call(r.StartRun(name)).run)
                assert run.entities.created == hosts, run.message
                report(f"resolve {hosts:,} new identities ({name})", [run.timings["resolve"]])
            yield client
        finally:
            launch.stop_engine(workspace)


def merges(client: Client, hosts: int) -> None:
    times: dict[str, list[float]] = {"merge: preview": [], "merge: apply": [], "split": [], "undo": []}
    for entity in range(1, 10):
        group = [[entity, entity + hosts]]
        seconds, preview = timed(client, r.Merge(group, preview=True))
        times["merge: preview"].append(seconds)
        times["merge: apply"].append(timed(client, r.Merge(group, token=preview.token))[0])
        seconds, split = timed(client, r.Split(entity, "b"))
        times["split"].append(seconds)
        times["undo"].append(timed(client, r.UndoChange(split.change))[0])
    for label, each in times.items():
        report(label, each)


def reads(client: Client) -> None:
    (series,) = client.call(r.ShowEntity(1)).series
    for label, request in {
        "entity list: a screen": r.ListEntities("system", window=_SCREEN),
        "entity list: filtered": r.ListEntities("system", window=Window(limit=50, filter="sn123")),
        "lookup list: a screen": r.ListLookups(window=_SCREEN),
        "domain tree": r.ListDomains(),
        "entity show": r.ShowEntity(1),
        "chart": r.GetChart(1, series.metric, None, series.first, series.last, 200),
    }.items():
        report(label, [timed(client, request)[0] for _ in range(5)])


def queue(client: Client) -> None:
    seconds, page = timed(client, r.ListDuplicates(window=_SCREEN))
    report(f"duplicate queue: finding {page.total:,} groups", [seconds])
    times = []
    for group in page.items[:9]:
        client.call(r.Merge([group.entities]))
        times.append(timed(client, r.ListDuplicates(window=_SCREEN))[0])
    report("duplicate queue: again after a merge", times)
    seconds, preview = timed(client, r.MergeSuggested(preview=True))
    report(f"merge --suggested, {preview.counts['entities merged away']:,} groups: preview", [seconds])
    seconds, done = timed(client, r.MergeSuggested(token=preview.token))
    report("merge --suggested: apply", [seconds])
    report("merge --suggested: undo", [timed(client, r.UndoChange(done.change))[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[2_000, 100_000], help="per task")
    parser.add_argument("--samples", type=int, default=10_000_000)
    options = parser.parse_args()
    for hosts in options.hosts:
        with loaded(hosts, options.samples) as client:
            merges(client, hosts)
            client.call(r.MoveEntities(list(range(1, hosts // 2)), "Half"))
            reads(client)
            queue(client)


if __name__ == "__main__":
    main()
