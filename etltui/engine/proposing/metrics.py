"""Tells measurements over time from other rows, and proposes their load."""

from etltui.engine.proposing import file_names
from etltui.engine.proposing.column_types import IDENTIFIER
from etltui.engine.proposing.dates import TIME_NAMES
from etltui.engine.proposing.plan import ATTRIBUTES, METRIC, SUBOBJECT, Plan
from etltui.engine.proposing.sample import named
from etltui.model.text import count, some
from etltui.model.wizard import NONE, joined

_VALUE = r"value|val|reading"
_NUMBERS = ("BIGINT", "DOUBLE", "DECIMAL")
# Clocks that go back, and collectors that restart, stamp this share of samples alike.
_REPEATS = 0.01


def are_samples(plan: Plan, key: list[str]) -> bool:
    """Only if metrics would keep all that the rows hold."""
    sample, entity = plan.sample, plan.evident_entity()
    roles = _roles(plan, entity)
    time, measures = roles["time"], _measures(plan, entity, *roles.values())
    if not (time and measures and sample.size) or (roles["metric"] and measures[1:]):
        return False
    if not named(time, TIME_NAMES) and plan.called(".*", ("TIMESTAMP", "DATE")) != [time]:
        return False
    # Rows with a key of their own, and a time of their last change, are things and not readings.
    if sample.primary_key and time not in sample.primary_key and named(time, ".*(updat|modif|chang).*"):
        return False
    # Dates alone may be those of sales or payments, unless several files have the same ones.
    is_series = plan.types[time].type != "DATE" or (len(sample.files) > 1 and 3 * sample.repeats(time) >= sample.size)
    by_name = sample.files and file_names.tell_entities(sample.files) and is_series
    if not entity and (not by_name or plan.talk.said("entity")):
        return False
    if key == [entity] and sample.distinct(time) > 1:
        return False
    others = set(plan.stored) - {entity, *roles.values(), *measures, *plan.called("|".join(ATTRIBUTES.values()))}
    series = [entity or "_src", time, *filter(None, [roles["metric"], roles["subobject"]])]
    return others <= set(sample.primary_key) and sample.repeats(*series) <= _REPEATS * sample.size


def decide(plan: Plan) -> None:
    sample, talk, load = plan.sample, plan.talk, plan.load
    entity = plan.evident_entity()
    if sample.files and talk.said("name_pattern") is None and not entity and talk.said("entity") in (None, "entity"):
        roles = _roles(plan, None)
        measures = _measures(plan, *roles.values())
        unnamed = not sample.find("metric") and len(measures) == 1 and named(measures[0], _VALUE)
        plan.use_names(file_names.name_pattern(sample.files, with_metric=unnamed))
        entity = plan.evident_entity()
    entity = plan.entity(entity, needed=True)
    roles = _roles(plan, entity)
    why = "when each sample was taken" if roles["time"] else "Which column tells when a sample was taken?"
    load["time"] = talk.column("time", roles["time"], why, plan.types)
    for role, why in (("metric", "what was measured"), ("subobject", "which part of the entity"), ("duration", "")):
        if (roles[role] or talk.said(role)) and (
            name := talk.column(role, roles[role] or NONE, why, [NONE, *plan.types])
        ):
            load[role] = name
    measures = _measures(plan, entity, *load.values())
    question = "Which column holds the measurements?"
    if "metric" in load:
        value = next(iter([*(name for name in measures if named(name, _VALUE)), *measures]), None)
        load["value"] = talk.column("value", value, "" if value else question, plan.types)
    else:
        why = "each is a metric" if measures else question
        load["values"] = talk.columns("values", measures or None, why, [joined([n]) for n in measures], plan.types)
    used = {*load.get("values", ()), *(load.get(role) for role in (*roles, "value")), entity}
    used |= {*plan.task.get("entity", {}).get("attributes", {}).values(), *sample.primary_key}
    if dropped := [name for name in plan.stored if name not in used]:
        talk.notes.append(f"The samples do not keep {some(dropped)}. The pattern fact keeps every column.")
    series = [entity, *(load.get(role) for role in ("time", "metric", "subobject"))]
    if entity and load["time"] and (repeats := sample.repeats(*filter(None, series))):
        talk.notes.append(f"The time of a sample comes again in {count(repeats, 'row')}; one of each is kept.")


def _roles(plan: Plan, entity: str | None) -> dict[str, str | None]:
    """The columns that evidently say when, what and where a sample is."""
    times = [*plan.called(TIME_NAMES, ("TIMESTAMP", "DATE")), *plan.called(".*", ("TIMESTAMP", "DATE"))]
    found = {
        "time": sorted(times, key=lambda name: (plan.types[name].type == "DATE", named(name, ".*(creat|updat).*"))),
        "metric": plan.called(METRIC, ("VARCHAR",)),
        "subobject": plan.called(SUBOBJECT, ("VARCHAR",)),
        "duration": plan.called("duration|interval", _NUMBERS) if plan.called(_VALUE) else [],
    }
    return {role: next((name for name in names if name != entity), None) for role, names in found.items()}


def _measures(plan: Plan, *taken: str | None) -> list[str]:
    numbers = plan.called(f"(?!({IDENTIFIER})$).*", _NUMBERS)
    return [name for name in numbers if name not in (*taken, *plan.sample.primary_key)]
