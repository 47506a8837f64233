"""Times `etltui run`, from a stopped engine, on CSV files of metrics."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from etltui.client.launch import stop_engine
from etltui.model.workspace import Workspace

TASK = """
mode: production
source: {{files: {folder}/**/*.csv}}
entity: {{name: host}}
load: {{pattern: metrics, time: ts}}
"""

# Files, rows in each, and hosts.
SHAPES = {
    "one file of 10M rows": (1, 10_000_000, 10_000),
    "2,000 files of 500 rows": (2000, 500, 500),
    "one file of 500 rows": (1, 500, 500),
}


def write_files(folder: Path, files: int, rows: int, hosts: int) -> None:
    with duckdb.connect() as db:
        for n in range(files):
            samples = f"""
                SELECT TIMESTAMP '2026-01-01' + to_minutes(5 * (i // {hosts})) AS ts,
                       printf('host%05d', i % {hosts}) AS host, 'cpu' AS metric, hash(i) % 100000 / 1000 AS value
                FROM range({n * rows}, {(n + 1) * rows}) t(i)
            """
            db.execute(f"COPY ({samples}) TO '{folder}/{n:04}.csv'").fetchall()


def time_run(folder: Path, expected: int) -> float:
    with tempfile.TemporaryDirectory() as root:
        workspace = Workspace.create(Path(root))
        (workspace.tasks / "metrics.yaml").write_text(TASK.format(folder=folder))
        began = time.perf_counter()
        told = subprocess.check_output([sys.executable, "-m", "etltui", "-w", root, "run", "metrics", "--json"])
        seconds = time.perf_counter() - began
        stop_engine(workspace)
    assert json.loads(told)["rows"]["inserted"] == expected
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=5)
    times = parser.parse_args().times
    for name, (files, rows, hosts) in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), files, rows, hosts)
            seconds = sorted(time_run(Path(folder), files * rows) for _ in range(times))
        print(f"{name}: median {statistics.median(seconds):.2f} s ({seconds[0]:.2f} to {seconds[-1]:.2f})")


if __name__ == "__main__":
    main()
