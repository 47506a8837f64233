"""Proposes a task's `load` and `entity`. A wrong key loses rows, so in doubt the task keeps them all."""

import re
from dataclasses import dataclass
from typing import Any

from etltui.engine.proposing import file_names
from etltui.engine.proposing.dates import TIME_NAMES
from etltui.engine.proposing.interview import Interview
from etltui.engine.proposing.sample import Sample, named, words
from etltui.engine.proposing.types import IDENTIFIER
from etltui.model.task import Column
from etltui.model.text import count, some
from etltui.model.wizard import NONE, Choice, joined
from etltui.warehouse.sql import ident, literal

_PATTERNS = [
    Choice("fact", "keep every row"),
    Choice("current", "keep the latest row of each key"),
    Choice("scd2", "keep every version of each key"),
    Choice("snapshot", "keep only the latest extract"),
    Choice("swap", "as snapshot, for very large extracts"),
    Choice("metrics", "samples of entities over time, to chart"),
    Choice("hierarchy", "links from entities to their parents"),
]
_SYSTEMS = r"(host|hostname|server|system|machine|node|device|computer|vm|instance|fqdn|entity|sensor)( (name|id))?"
_METRIC = r"(metric|counter|measure|measurement|kpi)( name)?"
_VALUE = r"value|val|reading"
_SUBOBJECT = r"subobject|sub object|disk|mount|mountpoint|filesystem|interface|port|volume|core"
_ATTRIBUTES = {"ip": r"ip( address)?", "mac": r"mac( address)?", "os": r"os|operating system"}
_NUMBERS = ("BIGINT", "DOUBLE", "DECIMAL")
# Clocks that go back, and collectors that restart, stamp this share of samples alike.
_REPEATS = 0.01


@dataclass
class Planner:
    sample: Sample
    types: dict[str, Column]
    talk: Interview
    # The task file, to be filled in.
    task: dict[str, Any]

    def plan(self, target: str) -> None:
        sample, talk = self.sample, self.talk
        self.stored = list(self.types)
        self.groups: list[str] = []
        if talk.said("name_pattern") and sample.files:
            self._use_names(None)
        key, key_why = self._evident_key(target)
        proposed, why = ("current", key_why) if key else ("fact", "no key is evident, so every row is kept")
        if talk.said("key") not in (None, "", NONE):
            proposed, why = "current", "there is a key"
        elif self._are_samples(key):
            proposed, why = "metrics", "the rows are measurements over time"
        elif talk.said("key") is not None:
            proposed, why = "fact", "there is no key"
        pattern = talk.decide("pattern", proposed, why, _PATTERNS) or proposed
        self.load = self.task["load"] = {"pattern": pattern}
        if pattern == "metrics":
            self._metrics()
        elif pattern == "hierarchy":
            self._hierarchy()
        else:
            self._table(pattern, target, key, key_why)

    def _called(self, pattern: str, kinds: tuple[str, ...] = ("",)) -> list[str]:
        return [name for name, column in self.types.items() if named(name, pattern) and column.type.startswith(kinds)]

    def _use_names(self, proposed: str | None) -> None:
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

    # Tables

    def _evident_key(self, target: str) -> tuple[list[str], str]:
        sample = self.sample
        if sample.primary_key and not sample.blanks(*sample.primary_key):
            return sample.primary_key, "it is the table's primary key"
        # A `customer_id` further along may be unique by chance; so may anything, in a row or two.
        own = {word.rstrip("s") for name in (target, *sample.files[:1]) for word in words(name)}
        first = [name for name in self.stored[:1] if named(name, f"{IDENTIFIER}|{_SYSTEMS}")]
        called = [name for name in self.stored if named(name, IDENTIFIER) and set(words(name)[:-1]) <= own]
        dated = self._called(f"(?!.*(creat|updat|modif))({TIME_NAMES})", ("TIMESTAMP", "DATE"))
        for name in dict.fromkeys([*called, *first]) if sample.whole and sample.size > 1 else ():
            foreign = name not in called and (dated or sum(named(n, IDENTIFIER) for n in self.stored) > 1)
            if (foreign and sample.size < 100) or name in sample.patchy or sample.blanks(name):
                continue
            if not sample.repeats(name):
                return [name], f"{name} is unique in {sample.extent}"
            # Successive extracts repeat their keys, and most of their rows with them. Row numbers only repeat.
            if not sample.repeats(name, "_src") and 2 * sample.repeats(*self.stored) >= sample.repeats(name):
                return [name], f"{name} is unique in each file, and the files are extracts of one table"
        return [], "no column is evidently one"

    def _table(self, pattern: str, target: str, evident: list[str], why: str) -> None:
        sample, talk, load = self.sample, self.talk, self.load
        load["target"] = talk.decide("target", target, "the view to query", free=True) or target
        needed = pattern in ("current", "scd2")
        candidates = [n for n in self.stored[:20] if self.types[n].type != "DOUBLE" and sample.size]
        unique = [name for name in candidates if not sample.repeats(name, "_src") and not sample.blanks(name)]
        choices = [Choice(joined([name]), f"unique in {sample.extent}") for name in unique]
        choices += [Choice(NONE, "keep every row")] * (not needed)
        question = f"Which columns identify a row? {pattern} needs a key."
        # A file's facts load whole without a key. A table's are read again, and its key tells which changed.
        proposed = evident if needed or sample.primary_key else []
        if needed and not proposed:
            key = talk.columns("key", None, question, choices, self.types)
        else:
            key = talk.columns("key", proposed, why if proposed == evident else "it needs none", choices, self.types)
        if key:
            load["key"] = key
            if key != evident and (lost := sample.repeats(*key, "_src") + sample.blanks(*key)):
                talk.notes.append(f"The key is blank or repeated in {count(lost, 'row')}, which will not all be kept.")
        elif needed and talk.said("key") in ("", NONE):
            talk.refuse("key", question)
        if needed:
            choices = [Choice("never", "keep a key that is gone"), Choice("missing", "each extract is complete")]
            if talk.decide("deletes", "never", "an extract may be only a part", choices) == "missing":
                load["deletes"] = "missing"
        if len(sample.files) > 1 and (pattern in ("snapshot", "swap") or "deletes" in load):
            choices = [Choice("batch", "each is a complete extract"), Choice("part", "together they are one")]
            question = "Is each file a complete extract, or a part of one?"
            self.task["source"]["each_file"] = talk.decide("each_file", None, question, choices)
        self._entity(self._evident_entity(), needed=False)

    # Entities

    def _evident_entity(self) -> str | None:
        if said := self.talk.said("entity"):
            return next((name for name in self.types if name.casefold() == said.casefold()), None)
        # A row with no identity would be rejected.
        called = sorted(self._called(_SYSTEMS), key=lambda name: named(name, ".* id"))
        groups = [group for group in self.groups if not named(group, f"{_METRIC}|{TIME_NAMES}|{_SUBOBJECT}")]
        return next((name for name in [*called, *groups] if not self.sample.blanks(name)), None)

    def _entity(self, evident: str | None, *, needed: bool, kind: str = "system") -> str | None:
        talk, sample = self.talk, self.sample
        why = "it names what each row is about" if evident else "no column names a system"
        if needed and not evident:
            why = "Which column names the system, or other entity, that a row is about?"
        choices = [*[NONE] * (not needed), *self.types]
        name = talk.column("entity", evident or (None if needed else NONE), why, choices)
        if not name:
            return None
        entity = self.task["entity"] = {"name": name}
        if (kind := talk.decide("entity_type", kind, "", ["system", "business_driver", "domain"]) or kind) != "system":
            entity["type"] = kind
        serials = [n for n in self._called("serial( (no|nr|number))?") if n != name and n not in sample.patchy]
        serial = next((n for n in serials if sample.follows(n, name) and sample.follows(name, n)), None)
        if serial and (strong := talk.column("strong", serial, "it outlasts a change of name", [NONE, *self.types])):
            entity["strong"] = {"serial" if strong == serial else "id": strong}
        attributes = {field: n for field, called in _ATTRIBUTES.items() for n in self._called(called)}
        if attributes := {field: n for field, n in attributes.items() if n != name and n not in sample.patchy}:
            entity["attributes"] = attributes
        return name

    def _hierarchy(self) -> None:
        parent = next(iter(self._called("(.* )?parent( .*)?")), None)
        child = next((name for name in self.stored if name != parent), None) if parent else None
        self._entity(
            self._evident_entity() or child, needed=True, kind="system" if self._called(_SYSTEMS) else "domain"
        )
        why = "by its name" if parent else "Which column names each entity's parent domain?"
        self.load["parent"] = {"column": self.talk.column("parent", parent, why, self.types)}

    # Metrics

    def _roles(self, entity: str | None) -> dict[str, str | None]:
        """The columns that evidently say when, what and where a sample is."""
        times = [*self._called(TIME_NAMES, ("TIMESTAMP", "DATE")), *self._called(".*", ("TIMESTAMP", "DATE"))]
        found = {
            "time": sorted(times, key=lambda name: (self.types[name].type == "DATE", named(name, ".*(creat|updat).*"))),
            "metric": self._called(_METRIC, ("VARCHAR",)),
            "subobject": self._called(_SUBOBJECT, ("VARCHAR",)),
            "duration": self._called("duration|interval", _NUMBERS) if self._called(_VALUE) else [],
        }
        return {role: next((name for name in names if name != entity), None) for role, names in found.items()}

    def _measures(self, *taken: str | None) -> list[str]:
        numbers = self._called(f"(?!({IDENTIFIER})$).*", _NUMBERS)
        return [name for name in numbers if name not in (*taken, *self.sample.primary_key)]

    def _are_samples(self, key: list[str]) -> bool:
        """Only if metrics would keep all that the rows hold."""
        sample, entity = self.sample, self._evident_entity()
        roles = self._roles(entity)
        time, measures = roles["time"], self._measures(entity, *roles.values())
        if not (time and measures and sample.size and named(time, TIME_NAMES)) or (roles["metric"] and measures[1:]):
            return False
        if not entity and (not sample.files or self.talk.said("entity") or self.types[time].type == "DATE"):
            return False
        if key == [entity] and sample.distinct(time) > 1:
            return False
        others = set(self.stored) - {entity, *roles.values(), *measures, *self._called("|".join(_ATTRIBUTES.values()))}
        series = [entity or "_src", time, *filter(None, [roles["metric"], roles["subobject"]])]
        return others <= set(sample.primary_key) and sample.repeats(*series) <= _REPEATS * sample.size

    def _metrics(self) -> None:
        sample, talk, load = self.sample, self.talk, self.load
        entity = self._evident_entity()
        if (
            sample.files
            and talk.said("name_pattern") is None
            and not entity
            and talk.said("entity") in (None, "entity")
        ):
            roles = self._roles(None)
            measures = self._measures(*roles.values())
            unnamed = not sample.find("metric") and len(measures) == 1 and named(measures[0], _VALUE)
            self._use_names(file_names.name_pattern(sample.files, with_metric=unnamed))
            entity = self._evident_entity()
        entity = self._entity(entity, needed=True)
        roles = self._roles(entity)
        why = "when each sample was taken" if roles["time"] else "Which column tells when a sample was taken?"
        load["time"] = talk.column("time", roles["time"], why, self.types)
        for role, why in (("metric", "what was measured"), ("subobject", "which part of the entity"), ("duration", "")):
            if (roles[role] or talk.said(role)) and (
                name := talk.column(role, roles[role] or NONE, why, [NONE, *self.types])
            ):
                load[role] = name
        measures = self._measures(entity, *load.values())
        question = "Which column holds the measurements?"
        if "metric" in load:
            value = next(iter([*(name for name in measures if named(name, _VALUE)), *measures]), None)
            load["value"] = talk.column("value", value, "" if value else question, self.types)
        else:
            why = "each is a metric" if measures else question
            load["values"] = talk.columns("values", measures or None, why, [joined([n]) for n in measures], self.types)
        series = [entity, *(load.get(role) for role in ("time", "metric", "subobject"))]
        if entity and load["time"] and (repeats := sample.repeats(*filter(None, series))):
            talk.notes.append(f"{count(repeats, 'row')} repeat the time of another sample; one of each is kept.")
