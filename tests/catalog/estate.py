"""Tasks that load samples of hosts, and short ways to see where each sample is."""

import itertools
from collections import defaultdict

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError


class Estate:
    def __init__(self, site):
        self.site = site
        self.call = site.call
        self._numbers = itertools.count(1)

    def task(self, name, catalog=None, mode="production", type="system"):
        self.site.task(
            name,
            f"""
            source: {{files: {name}/*.csv}}
            entity:
              type: {type}
              name: host
              strong: {{serial: serial, mac: mac}}
              attributes: {{os: os}}
              catalog: {catalog or ""}
            load: {{pattern: metrics}}
            """,
            mode,
        )

    def _drop(self, task, lines):
        self.site.write(f"{task}/{next(self._numbers):04}.csv", "\n".join(lines) + "\n")

    def load(self, task, *samples, minute=None, **options):
        """Each sample is `host,serial,mac,os=value`, of which the host and the value are enough.

        Its time is its value in minutes, unless `minute` gives them all one.
        """
        if not (self.site.root / f"tasks/{task}.yaml").exists():
            self.task(task)
        lines = ["time,metric,value,host,serial,mac,os"]
        for sample in samples:
            who, _, value = sample.rpartition("=")
            hour, rest = divmod(int(value) if minute is None else minute, 60)
            lines.append(f"2026-01-01 {hour:02}:{rest:02},cpu,{value},{who}" + "," * (3 - who.count(",")))
        self._drop(task, lines)
        return self.run(task, **options)

    def link(self, task, *links, type="system", deletes="never"):
        """Each link is `child,parent`."""
        self.site.task(
            task,
            f"""
            source: {{files: {task}/*.csv}}
            entity: {{name: child, type: {type}, catalog: dc}}
            load: {{pattern: hierarchy, parent: {{column: parent}}, deletes: {deletes}}}
            """,
        )
        self._drop(task, ["child,parent", *links])
        return self.run(task)

    def run(self, task, **options):
        run = self.site.run(task, **options)
        assert run.exit != "FAILED", run.message
        return run

    def samples(self):
        """The values of each entity that has any, by its id."""
        found = defaultdict(list)
        for entity, value in self.site.sql("SELECT entity_id, value::INTEGER FROM etl.metrics ORDER BY ALL"):
            found[entity].append(value)
        return dict(found)

    def groups(self):
        """The values that share an entity."""
        return sorted(self.samples().values())

    def owner(self, value):
        return self.site.value(f"SELECT entity_id FROM etl.metrics WHERE value = {value}")

    def names(self):
        return sorted(entity.name for entity in self.call(r.ListEntities()).items)

    def places(self):
        return {x.name: (x.status, *x.domains) for x in self.call(r.ListEntities(type="system")).items}

    def tree(self):
        return [("  " * node.depth + node.name, node.members) for node in self.call(r.ListDomains())]

    def entry(self, task, value):
        return next(x.id for x in self.call(r.ListLookups(task)).items if x.value == value)

    def queue(self):
        return [group.entities for group in self.call(r.ListDuplicates()).items]

    def merge(self, *entities):
        return self.call(r.Merge([list(entities)])).change

    def undo(self, change):
        return self.call(r.UndoChange(change)).change

    def refused(self, request, words):
        """The request fails with these words, and History stays as it was."""
        before = self.call(r.ListChanges()).total
        with pytest.raises(EtlError, match=words):
            self.call(request)
        assert self.call(r.ListChanges()).total == before

    def check_whole(self):
        """Nothing points at an entity that is gone."""
        assert not self.site.sql("""
            FROM (
                SELECT 'sample', entity_id FROM etl.metrics UNION SELECT 'entry', entity_id FROM etl.lookups
                UNION SELECT 'link', unnest([child_id, parent_id]) FROM etl.hierarchy
            ) WHERE entity_id NOT IN (SELECT id FROM etl.entities)
        """)
