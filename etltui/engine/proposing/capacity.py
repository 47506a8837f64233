"""The files of capacity-planning tools, known by their headers: systems' samples, business drivers', and the tree."""

from dataclasses import dataclass
from typing import Any

from etltui.engine.proposing.interview import Interview
from etltui.engine.proposing.sample import Sample
from etltui.model.task import Column
from etltui.model.wizard import joined, split
from etltui.warehouse.sql import literal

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
        source["columns"] = {n: kind for n, kind in source.get("columns", {}).items() if n in kept - {name, own_id}}
        for other in types.keys() - (kept - {name, own_id}):
            talk.withdraw(f"type.{other}")
        identity = f"coalesce(nullif(trim({own_id}::VARCHAR), ''), {name}::VARCHAR)" if own_id else name
        task["entity"] = {"name": name, "strong": {"ds": "ds"}, "catalog": _CATALOG}
        if self.subject == "ENTNM":
            self._tree(task, f"{identity} AS ds")
        else:
            task["transform"] = f"SELECT *, {identity} AS ds FROM source"
            self._samples(task, talk, {n: column for n, column in types.items() if n not in (name, own_id)})

    def _samples(self, task: dict[str, Any], talk: Interview, types: dict[str, Column]) -> None:
        find, entity = self.sample.find, task["entity"]
        entity["type"] = _SUBJECTS[self.subject]
        roles = {"time": "TS", "duration": "DURATION", "subobject": "SUBOBJNM"}
        roles |= {"metric": "OBJNM", "value": "VALUE"} if self.is_long else {}
        load = task["load"] = {"pattern": "metrics"} | {role: find(n) for role, n in roles.items() if find(n)}
        if self.is_long:
            why = "these metrics hold text, so they describe the entity" if self.facts else "no metric holds text"
            load["attributes"] = split(talk.decide("attributes", joined(self.facts), why, free=True) or "")
            return
        rest = [n for n in types if n not in load.values()]
        texts = [n for n in rest if types[n].type == "VARCHAR" and self.sample.blanks(n) < self.sample.size]
        entity["attributes"] = {n.lower(): n for n in texts}
        numbers = [n for n in rest if n not in texts and types[n].type not in ("DATE", "TIMESTAMP")]
        why = "each is a metric" if numbers else "Which columns hold the measurements?"
        load["values"] = talk.columns("values", numbers or None, why, [], types)

    def _tree(self, task: dict[str, Any], identity: str) -> None:
        find = self.sample.find
        parent = {"column": find("DS_ENTNMPARENT"), "field": "ds"}
        selected = [identity, f"{_entity_type('ENTCATNM')} AS kind"]
        if find("ENTCATNMPARENT"):
            selected.append(f"{_entity_type('ENTCATNMPARENT')} AS parent_kind")
            parent["type_from"] = "parent_kind"
        task["transform"] = "SELECT *,\n  " + ",\n  ".join(selected) + "\nFROM source\n"
        task["entity"]["type_from"] = "kind"
        task["load"] = {"pattern": "hierarchy", "parent": parent}
        if find("CHANGETYPE"):
            task["load"]["checks"] = {"CHANGETYPE must be ASSERT": "upper(trim(CHANGETYPE)) = 'ASSERT'"}


def _entity_type(column: str) -> str:
    cases = " ".join(f"WHEN '{category}' THEN '{kind}'" for category, kind in _CATEGORIES.items())
    return f"CASE upper(trim({column})) {cases} END"
