"""The files of capacity-planning tools, known by their headers: systems' samples, business drivers', and the tree."""

from dataclasses import dataclass
from typing import Any

from etltui.engine.proposing.interview import Interview
from etltui.engine.proposing.sample import Sample
from etltui.model.task import Column
from etltui.model.text import count, some
from etltui.model.wizard import Choice
from etltui.warehouse.sql import ident, literal

# By the column that names the entity.
_SUBJECTS = {"SYSNM": "system", "WKLDNM": "business_driver"}
_CATEGORIES = {"APP": "domain", "SYS": "system", "WKLD": "business_driver"}
_TREE = ("ENTCATNM", "ENTNM", "DS_ENTNMPARENT")
_NUMBER = r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*"
# So that samples and tree, which are different tasks, meet on the same entities.
_CATALOG = "capacity"


@dataclass
class Layout:
    sample: Sample
    # The column that names the entity, in capitals.
    subject: str
    # Metrics whose values are text, which makes them attributes.
    facts: list[str]

    @classmethod
    def of(cls, sample: Sample, talk: Interview) -> "Layout | None":
        """None for other files, and where the user wants another pattern than these have."""
        subject = next((name for name in _SUBJECTS if sample.find(name) and sample.find("TS")), None)
        if sample.files and all(map(sample.find, _TREE)):
            subject = "ENTNM"
        pattern = "hierarchy" if subject == "ENTNM" else "metrics"
        if not subject or (talk.said("pattern") or pattern).lower() != pattern or talk.said("entity"):
            return None
        talk.decide("pattern", pattern, "the header is a capacity-planning layout", [pattern, "fact"])
        layout = cls(sample, subject, [])
        if layout.is_long:
            layout._set_facts_aside()
        return layout

    @property
    def is_long(self) -> bool:
        return bool(self.sample.find("OBJNM") and self.sample.find("VALUE"))

    def _set_facts_aside(self) -> None:
        """Takes them out of the sample, so that they have no say in the type of VALUE."""
        db = self.sample.db
        self.facts = db.values(f"""
            SELECT OBJNM FROM _sample WHERE OBJNM <> '' AND "VALUE" <> '' GROUP BY OBJNM
            HAVING NOT bool_or(regexp_full_match("VALUE", {literal(_NUMBER)})) ORDER BY OBJNM
        """)
        db.run(f"DELETE FROM _sample WHERE list_contains({literal(self.facts)}::VARCHAR[], OBJNM)")

    def plan(self, types: dict[str, Column], talk: Interview, task: dict[str, Any]) -> None:
        find, source = self.sample.find, task["source"]
        name, own_id = find(self.subject), find(f"DS_{self.subject}")
        # Names and identities are text even where they are digits. VALUE is typed by the load.
        kept = {find("TS"), find("DURATION")} if self.is_long or self.subject == "ENTNM" else set(types)
        columns = source.get("columns", {})
        source["columns"] = {n: kind for n, kind in columns.items() if n in kept - {name, own_id}}
        identity = f"coalesce(nullif(trim({own_id}::VARCHAR), ''), {name}::VARCHAR)" if own_id else f"{name}"
        task["transform"] = f"SELECT *, {identity} AS ds FROM source"
        entity = task["entity"] = {"name": name, "strong": {"ds": "ds"}, "catalog": _CATALOG}
        if self.subject == "ENTNM":
            return self._tree(talk, task)
        entity["type"] = _SUBJECTS[self.subject]
        roles = {"time": "TS", "duration": "DURATION", "subobject": "SUBOBJNM"}
        roles |= {"metric": "OBJNM", "value": "VALUE"} if self.is_long else {}
        load = task["load"] = {"pattern": "metrics"} | {role: find(n) for role, n in roles.items() if find(n)}
        if self.facts:
            attributes = {fact.lower(): f"text {fact}" for fact in self.facts}
            task["transform"] = self._spreading_facts(identity)
        elif self.is_long:
            attributes = {}
        else:
            rest = [n for n in types if n not in (name, own_id, *load.values())]
            texts = [n for n in rest if types[n].type == "VARCHAR" and self.sample.blanks(n) < self.sample.size]
            attributes = {n.lower(): n for n in texts}
            numbers = [n for n in rest if n not in texts and types[n].type not in ("DATE", "TIMESTAMP")]
            why = "each is a metric" if numbers else "Which columns hold the measurements?"
            load["values"] = talk.columns("values", numbers or None, why, [], types)
        if attributes:
            entity["attributes"] = attributes
        return None

    def _spreading_facts(self, identity: str) -> str:
        """Puts each entity's latest texts beside its samples, and leaves their own rows out."""
        latest = "".join(
            f""",\n  arg_max("VALUE", TS) FILTER (OBJNM = {literal(fact)}) OVER same AS {ident(f"text {fact}")}"""
            for fact in self.facts
        )
        return (
            f"SELECT *, {identity} AS ds{latest}\nFROM source WINDOW same AS (PARTITION BY {identity})\n"
            f"QUALIFY coalesce(OBJNM, '') NOT IN ({', '.join(map(literal, self.facts))})\n"
        )

    def _tree(self, talk: Interview, task: dict[str, Any]) -> None:
        """A task's entities are of one type, so each category in the file takes a task."""
        db, find = self.sample.db, self.sample.find
        rows = dict(db.rows("SELECT upper(trim(ENTCATNM)), count(*) FROM _sample GROUP BY 1"))
        present = [category for category in _CATEGORIES if category in rows] or ["APP"]
        choices = [Choice(c, f"{count(rows.get(c, 0), 'row')} of type {_CATEGORIES[c]}") for c in present]
        category = talk.decide("rows", present[0], "a task loads one type of entity", choices) or present[0]
        if others := [other for other in present if other != category]:
            talk.notes.append(
                f"It loads the {category} rows. For {some(others)}, make another task of the same file "
                f"with rows={others[0]}; run the one for APP first."
            )
        where = f"upper(trim(ENTCATNM)) = '{category}'"
        if find("CHANGETYPE"):
            asserts = "upper(trim(CHANGETYPE)) = 'ASSERT'"
            where += f" AND {asserts}"
            if left := db.value(f"SELECT count(*) FROM _sample WHERE ({asserts}) IS NOT TRUE"):
                talk.notes.append(f"It leaves out {count(left, 'row')} whose CHANGETYPE is not ASSERT.")
        task["source"]["where"] = where
        task["entity"]["type"] = _CATEGORIES[category]
        task["load"] = {"pattern": "hierarchy", "parent": {"column": find("DS_ENTNMPARENT"), "field": "ds"}}
