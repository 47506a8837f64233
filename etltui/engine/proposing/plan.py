"""A task as it takes shape, and the decisions that all patterns share: the entity, and what files' names hold."""

import re
from typing import Any

from etltui.engine.proposing.dates import TIME_NAMES
from etltui.engine.proposing.interview import Interview
from etltui.engine.proposing.sample import Sample, named
from etltui.model.task import Column
from etltui.model.text import some
from etltui.model.wizard import NONE
from etltui.warehouse.sql import ident, literal

SYSTEMS = r"(host|hostname|server|system|machine|node|device|computer|vm|instance|fqdn|entity|sensor)( (name|id))?"
METRIC = r"(metric|counter|measure|measurement|kpi)( name)?"
SUBOBJECT = r"subobject|sub object|disk|mount|mountpoint|filesystem|interface|port|volume|core"
ATTRIBUTES = {"ip": r"ip( address)?", "mac": r"mac( address)?", "os": r"os|operating system"}


class Plan:
    def __init__(self, sample: Sample, types: dict[str, Column], talk: Interview, task: dict[str, Any]) -> None:
        self.sample = sample
        self.types = types
        self.talk = talk
        # The task file, to be filled in.
        self.task = task
        self.load: dict[str, Any] = task.setdefault("load", {})
        # The source's own columns, and those that a name_pattern adds.
        self.stored = list(types)
        self.groups: list[str] = []

    def called(self, pattern: str, kinds: tuple[str, ...] = ("",)) -> list[str]:
        return [name for name, column in self.types.items() if named(name, pattern) and column.type.startswith(kinds)]

    def use_names(self, proposed: str | None) -> None:
        """Makes the groups of a name_pattern columns of the sample."""
        pattern = self.talk.decide("name_pattern", proposed, "the files' names tell what they hold", free=True)
        if not pattern or pattern == NONE:
            return None
        try:
            compiled = re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            return self.talk.refuse("name_pattern", f"That is not a regular expression: {error}.")
        missed = [name for name in self.sample.files if not compiled.search(name)]
        if not compiled.groupindex or any(map(self.sample.find, compiled.groupindex)):
            return self.talk.refuse("name_pattern", "It needs groups, as in (?P<host>.+), not named as any column is.")
        if missed == self.sample.files:
            return self.talk.refuse("name_pattern", f"It matches no file's name, such as {missed[0]}.")
        self.talk.notes += [f"The name_pattern misses {some(missed)}, which will not be loaded."] * bool(missed)
        self.task["source"]["name_pattern"] = pattern
        self.groups = list(compiled.groupindex)
        found = [compiled.search(name) for name in self.sample.looked_at]
        values = {group: literal([match and match[group] for match in found]) for group in self.groups}
        picks = ", ".join(f"({texts}::VARCHAR[])[_src + 1] AS {ident(group)}" for group, texts in values.items())
        self.sample.db.temp("_sample", f"SELECT *, {picks} FROM _sample")
        self.types |= dict.fromkeys(self.groups, Column("VARCHAR"))
        return None

    def evident_entity(self) -> str | None:
        if said := self.talk.said("entity"):
            return next((name for name in self.types if name.casefold() == said.casefold()), None)
        # A row with no identity would be rejected.
        called = sorted(self.called(SYSTEMS), key=lambda name: named(name, ".* id"))
        groups = [group for group in self.groups if not named(group, f"{METRIC}|{TIME_NAMES}|{SUBOBJECT}")]
        return next((name for name in [*called, *groups] if not self.sample.blanks(name)), None)

    def entity(self, evident: str | None, *, needed: bool, kind: str = "system") -> str | None:
        talk, sample = self.talk, self.sample
        why = "the column that names what each row is about" if evident else "no column names a system"
        if needed and not evident:
            why = "Which column names the system, or other entity, that a row is about?"
        choices = [*[NONE] * (not needed), *self.types]
        name = talk.column("entity", evident or (None if needed else NONE), why, choices)
        if not name:
            return None
        entity = self.task["entity"] = {"name": name}
        if (kind := talk.decide("entity_type", kind, "", ["system", "business_driver", "domain"]) or kind) != "system":
            entity["type"] = kind
        serials = [n for n in self.called("serial( (no|nr|number))?") if n != name and n not in sample.patchy]
        serial = next((n for n in serials if sample.follows(n, name) and sample.follows(name, n)), None)
        if serial and (
            strong := talk.column("strong", serial, "an identifier that outlasts a change of name", [NONE, *self.types])
        ):
            entity["strong"] = {"serial" if strong == serial else "id": strong}
        attributes = {field: n for field, called in ATTRIBUTES.items() for n in self.called(called)}
        if attributes := {field: n for field, n in attributes.items() if n != name and n not in sample.patchy}:
            entity["attributes"] = attributes
        return name
