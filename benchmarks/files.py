"""Times a load of the same rows from each kind of file: python -m benchmarks.files [KIND...]"""

import gzip
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from tests.site import Site

ROWS = 1_000_000
TYPES = "{ts: timestamp, value: double}"


def rows(count: int = ROWS, value: str = "(i % 9973) / 100") -> str:
    return f"""SELECT TIMESTAMP '2026-01-01' + to_minutes(i // 1000) AS ts, 'hôte' || i % 100 AS host,
                      'metric' || i // 100 % 10 AS metric, {value} AS value FROM range({count}) t(i)"""


def save(query: str, path: Path, options: str = "FORMAT csv") -> Path:
    duckdb.execute(f"COPY ({query}) TO '{path}' ({options})").fetchall()
    return path


def repack(folder: Path, change: Callable[[bytes], bytes]) -> None:
    path = save(rows(), folder / "a")
    path.write_bytes(change(path.read_bytes()))


def small_files(folder: Path) -> None:
    path = save(rows(), folder / "a")
    header, *lines = path.read_bytes().splitlines(keepends=True)
    path.unlink()
    for n in range(2000):
        (folder / f"{n}.csv").write_bytes(b"".join([header, *lines[n * 500 : (n + 1) * 500]]))


def excel(folder: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [("ts", "host", "metric", "value"), *duckdb.execute(rows(ROWS // 10)).fetchall()]:
        sheet.append(row)
    book.save(folder / "a.xlsx")


def wide(folder: Path) -> str:
    save(f"SELECT {', '.join(f'(i + {n}) / 4 AS c{n}' for n in range(200))} FROM range(20000) t(i)", folder / "a")
    return "{" + ", ".join(f"c{n}: double" for n in range(200)) + "}"


# Each fills a folder, and may give other column types.
KINDS: dict[str, Callable[[Path], object]] = {
    "csv": lambda folder: save(rows(), folder / "a"),
    "2000-files": small_files,
    "rejects": lambda folder: save(rows(value="if(i % 20 = 0, 'x', (i / 4)::VARCHAR)"), folder / "a"),
    "decimal-comma": lambda folder: save(rows(value="i % 99 || ',5'"), folder / "a", "FORMAT csv, DELIMITER ';'"),
    "day-first": lambda folder: save(rows(), folder / "a", "FORMAT csv, TIMESTAMPFORMAT '%d.%m.%Y %H:%M'"),
    "month-first": lambda folder: save(
        f"SELECT * REPLACE (ts + INTERVAL 12 DAY AS ts) FROM ({rows()})",
        folder / "a",
        "FORMAT csv, TIMESTAMPFORMAT '%m/%d/%Y %H:%M:%S'",
    ),
    "cp1252": lambda folder: repack(folder, lambda data: data.decode().encode("cp1252")),
    "gzip": lambda folder: repack(folder, lambda data: gzip.compress(data, 1)),
    "jsonl": lambda folder: save(rows(), folder / "a.jsonl", "FORMAT json"),
    "json": lambda folder: save(rows(), folder / "a.json", "FORMAT json, ARRAY true"),
    "parquet": lambda folder: save(rows(), folder / "a", "FORMAT parquet"),
    "excel": excel,
    "200-columns": wide,
}


def main() -> None:
    for kind in sys.argv[1:] or KINDS:
        with tempfile.TemporaryDirectory() as root, Site(Path(root)) as site:
            (folder := site.root / "in").mkdir()
            types = made if isinstance(made := KINDS[kind](folder), str) else TYPES
            site.task("t", f"source: {{files: in, columns: {types}}}\nload: {{pattern: fact, target: t}}")
            site.start()
            wall, cpu = time.perf_counter(), time.process_time()
            run = site.run("t")
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{kind:14} {run.rows.read:9,} rows {wall:5.2f} s, {cpu:5.2f} s of CPU  {run.exit} {run.timings}")


if __name__ == "__main__":
    main()
