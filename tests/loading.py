"""Shorthand for tests that load small files."""

import itertools
import json

import msgspec

from etltui.model import requests as r

_FILE_NUMBERS = itertools.count(1)


class Feed:
    """A task that loads the folder with its name, into a target with its name."""

    def __init__(self, site, pattern, name="t", *, source=None, task=None, **load):
        self.site = site
        self.name = name
        target = {} if pattern in ("metrics", "hierarchy") else {"target": name}
        each_file = {"each_file": "batch"} if pattern in ("snapshot", "swap") else {}
        files = {} if "warehouse" in (source or {}) else {"files": f"{name}/*.csv"} | each_file
        self.config = {"source": files | (source or {}), "load": {"pattern": pattern} | target | load} | (task or {})
        self.edit()

    def edit(self, section=None, **changes):
        """None takes a key out."""
        keys = self.config[section] if section else self.config
        for key, value in changes.items():
            keys[key] = value
            if value is None:
                del keys[key]
        lines = [f"{key}: {json.dumps(value)}" for key, value in self.config.items() if key != "mode"]
        self.site.task(self.name, "\n".join(lines), self.config.get("mode", "production"))

    def put(self, text, file=None):
        """Writes a file that sorts after the earlier ones. `|` ends a line."""
        return self.site.write(f"{self.name}/{file or next(_FILE_NUMBERS)}.csv", text.replace("|", "\n") + "\n")

    def load(self, *texts, **options):
        for text in texts:
            self.put(text)
        return self.site.run(self.name, **options)

    def rows(self, columns="*"):
        return self.site.sql(f"SELECT {columns} FROM {self.name} ORDER BY ALL")

    def types(self):
        return [column[:2] for column in self.site.sql(f"DESCRIBE {self.name}")]


def counts(run):
    """Those that are not zero, of a run that did not fail. They must add up."""
    assert run.exit != "FAILED", run.message
    rows = run.rows
    assert rows.read == rows.inserted + rows.updated + rows.unchanged + rows.repeated + rows.rejected
    return {name: n for name, n in msgspec.structs.asdict(rows).items() if n and name != "read"}


def failure(run):
    assert (run.status, run.exit) == ("ENDED", "FAILED"), run.message
    return run.message


def undo(site, run, **options):
    return site.call(r.UndoRun(run.run, **options))


def numbered(how_many, value="x", start=0):
    return "k,v|" + "|".join(f"{k},{value}" for k in range(start, start + how_many))
