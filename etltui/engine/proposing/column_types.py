"""Proposes each column's type. Text loses nothing, so it is the answer whenever a type might."""

import re
from dataclasses import dataclass, field
from typing import Any

import duckdb

from etltui.engine.proposing import dates
from etltui.engine.proposing.cells import Cells, Misfits, Profile
from etltui.engine.proposing.interview import Interview
from etltui.engine.proposing.sample import Sample, named
from etltui.engine.proposing.writing import checked_source
from etltui.model.errors import EtlError
from etltui.model.task import Column, type_name
from etltui.model.text import count, some
from etltui.model.wizard import Choice
from etltui.model.workspace import Workspace
from etltui.sources import spellings
from etltui.sources.conform import check_format
from etltui.sources.spellings import Habits
from etltui.warehouse.sql import literal

_PLAIN_TYPES = ("text", "integer", "double", "boolean", "date", "timestamp")
_CODES = (
    r"(.* )?(zip|zipcode|postal|postcode|plz|phone|telephone|tel|mobile|fax|msisdn|serial|sku|isbn|ean|upc|iban|imei"
    r"|version|firmware|ip)( (code|no|nr|number|address))?"
)
_AMOUNTS = r"(.* )?(bytes?|bits?|size|total|count|value|amount|used|free|capacity|memory)( .*)?"
_MONEY = r"(.* )?(price|cost|amount|fee|salary|revenue|balance)s?( .*)?"
IDENTIFIER = r"(.* )?(id|key|uuid|guid|no|nr|number|code|tag|serial|sku|ref)"
# A measurement or a time keeps its type despite this share of values that are none.
_STRAYS = 0.01


@dataclass(frozen=True)
class Verdict:
    # As an answer spells it: a type, then perhaps a format. None is a question.
    type: str | None
    why: str = ""
    choices: list[Choice] = field(default_factory=list)


def decide(workspace: Workspace, sample: Sample, talk: Interview, section: dict[str, Any]) -> dict[str, Column]:
    """Gives every column's type, and puts in `section`, the task file's `source`, what that takes."""
    unknown = [name for name, kind in sample.columns.items() if kind == "VARCHAR"]
    cells = Cells(sample, unknown)
    profiles = cells.profiles()
    verdicts = {name: Verdict(*found) for name, found in dates.judge(cells, profiles, _STRAYS).items()}
    rest = {name: p for name, p in profiles.items() if name not in verdicts and name not in sample.texts}
    verdicts |= _booleans(rest) | _numbers(sample, cells, rest, talk, section)
    _allow_for_fillers(sample, profiles, verdicts, section)
    types, declared = {}, {}
    for name, own in sample.columns.items():
        verdict = verdicts.get(name, Verdict("text", "" if name in profiles else "it is empty"))
        if own != "VARCHAR":
            verdict = Verdict(type_name(own), "as in the source")
        elif name in sample.patchy:
            verdict = Verdict("text", "only some of the files have it")
        choices: list[Choice | str] = [*verdict.choices, *(kind for kind in _PLAIN_TYPES if verdict.type)]
        answer = talk.decide(f"type.{name}", verdict.type, verdict.why, choices, free=True) or type_name(own)
        types[name] = Column(own)
        if not verdict.type and answer.lower() in ("date", "timestamp"):
            talk.refuse(f"type.{name}", verdict.why)
        if answer != type_name(own) or "header" in section or (verdict.why and name in profiles.keys() - sample.patchy):
            declared[name] = _spelled(answer)
    for name, column in declared.items():
        try:
            types[name] = checked_source(workspace, {"columns": {name: column}}).columns[name]
        except EtlError as error:
            talk.refuse(f"type.{name}", str(error))
            continue
        if talk.said(f"type.{name}") and name in profiles and types[name].type != "VARCHAR":
            _try_answer(sample, cells, name, types[name], talk, section.get("decimal", "."))
    if declared:
        section["columns"] = declared
    return types


def _try_answer(sample: Sample, cells: Cells, name: str, column: Column, talk: Interview, mark: str) -> None:
    try:
        check_format(sample.db, column)
    except (EtlError, duckdb.Error):
        talk.refuse(f"type.{name}", f"'{column.format}' is not epoch, epoch_ms, or a format such as %d/%m/%Y %H:%M.")
        return
    bad = cells.misfits([name], column, Habits(literal(mark), day_first="true", strict=True))[name]
    if bad.rows:
        talk.notes.append(f"The type of {name} rejects {count(bad.rows, 'row')}, such as '{bad.example}'.")


def widen_measurements(load: dict[str, Any], talk: Interview, section: dict[str, Any]) -> None:
    """A metrics load reads its values as doubles, each by itself. Declared, a later 2.5 could cost a whole row."""
    for name in load.get("values") or [load.get("value")]:
        if name in section.get("columns", ()) and talk.said(f"type.{name}") is None and "header" not in section:
            del section["columns"][name]
            talk.decide(f"type.{name}", "double", "as every measurement is", _PLAIN_TYPES, free=True)


def _spelled(answer: str) -> str | dict[str, str]:
    formatted = re.fullmatch(r"(?i)(date|timestamp)\s+(.+)", answer)
    return {"type": formatted[1], "format": formatted[2]} if formatted else answer


def _booleans(profiles: dict[str, Profile]) -> dict[str, Verdict]:
    """A column of nothing but `F` or `NO` may as well be a sex or a country."""
    return {
        name: Verdict("boolean")
        for name, p in profiles.items()
        if p.all("truth") or (p.all("yes", "no") and p.shapes["yes"] and p.shapes["no"])
    }


def _is_code(name: str, p: Profile) -> bool:
    fixed_width = p.all("digits", "spaced") and p.shortest == p.longest >= 10 and not named(name, _AMOUNTS)
    return bool(
        p.shapes["code"] or fixed_width or named(name, _CODES) or (named(name, IDENTIFIER) and not p.all("digits"))
    )


def _numbers(
    sample: Sample, cells: Cells, profiles: dict[str, Profile], talk: Interview, section: dict[str, Any]
) -> dict[str, Verdict]:
    likely = {name: p for name, p in profiles.items() if p.mostly("numberlike")}
    verdicts = {
        name: Verdict("text", f"codes such as {p.example[:40]}") for name, p in likely.items() if _is_code(name, p)
    }
    verdicts |= {name: Verdict("integer") for name, p in likely.items() if name not in verdicts and p.all("digits")}
    marked = {name: p for name, p in likely.items() if name not in verdicts}
    misfits = dict.fromkeys(".,", cells.misfits(marked, Column("DOUBLE"), _habits(".")))
    if sample.semicolons or talk.said("decimal") or any(p.shapes["commas"] for p in marked.values()):
        misfits[","] = cells.misfits(marked, Column("DOUBLE"), _habits(","))
    mark = _decimal_mark(sample, cells, marked, misfits, talk)
    if mark == "," or talk.said("decimal") or any(p.shapes["commas"] for p in marked.values()):
        section["decimal"] = mark
    money = cells.misfits([name for name in marked if named(name, _MONEY)], Column("DECIMAL(18,2)"), _habits(mark))
    fractional = cells.with_clue(marked, f"regexp_matches(v, '[{mark}eE]')::VARCHAR", "true")
    whole = cells.misfits([name for name in marked if name not in fractional], Column("BIGINT"), _habits(mark))
    for name, p in marked.items():
        bad = misfits[mark][name]
        # Whole numbers with the odd 12A among them are more likely labels than measurements.
        labels = p.shapes["digits"] + bad.rows == p.rows and not named(name, _AMOUNTS)
        if name in money and not money[name].rows:
            verdicts[name] = Verdict("decimal(18,2)")
        elif not bad.rows:
            verdicts[name] = Verdict("integer" if name in whole and not whole[name].rows else "double")
        elif bad.rows <= _STRAYS * p.rows and not labels:
            verdicts[name] = Verdict("double", f"rejects {count(bad.rows, 'row')}, such as '{bad.example}'")
        else:
            verdicts[name] = Verdict("text", f"'{bad.example}' is not a number")
    return verdicts


def _habits(mark: str) -> Habits:
    return Habits(literal(mark), strict=True)


def _decimal_mark(
    sample: Sample, cells: Cells, marked: dict[str, Profile], misfits: dict[str, dict[str, Misfits]], talk: Interview
) -> str:
    """Each column that reads better with one mark votes for it."""
    choices = [Choice(".", "1,234.5"), Choice(",", "1.234,5")]
    votes = {".": 0, ",": 0}
    for name, p in marked.items():
        point, comma = misfits["."][name].rows, misfits[","][name].rows
        if point != comma and min(point, comma) <= _STRAYS * p.rows:
            votes["." if point < comma else ","] += 1
    proposed: str | None = max(votes, key=votes.__getitem__)
    why = "as the numbers show"
    if votes["."] == votes[","]:
        doubtful = [name for name, p in marked.items() if p.shapes["commas"] or sample.semicolons]
        for name, found in cells.with_clue(doubtful, spellings.number_clue("v"), "?").items():
            proposed, why = None, f"'{name}' holds '{found.example}'. Is the decimal mark a point or a comma?"
    if not marked and not talk.said("decimal"):
        return "."
    return talk.decide("decimal", proposed, why, choices) or "."


def _allow_for_fillers(
    sample: Sample, profiles: dict[str, Profile], verdicts: dict[str, Verdict], section: dict[str, Any]
) -> None:
    """`nulls` empties a value in every column, so it takes no word that a column of text may mean, as with NA."""
    typed = [name for name, verdict in verdicts.items() if verdict.type != "text"]
    in_texts = {word for name, p in profiles.items() if name not in typed for word in p.fillers}
    meant = {word for word in in_texts if word.lower() not in ("n/a", "#n/a", "null", "\\n")}
    nulls = set()
    for name in typed:
        fillers = profiles[name].fillers
        if fillers and (not sample.files or meant.intersection(fillers)):
            verdicts[name] = Verdict("text", f"it also holds {some(fillers)}")
        else:
            nulls.update(fillers)
    if nulls:
        section["nulls"] = sorted(nulls)
