"""`etltui task new`: a task file, proposed from a look at its source."""

import shlex
from typing import Annotated, Any

import typer

from etltui.cli import output, runs
from etltui.cli.shell import Shell
from etltui.client.origin import resolve
from etltui.model.errors import EtlError, suggest
from etltui.model.text import some
from etltui.model.wizard import CreateTask, Decision, Draft, ProposeTask, joined

_OWN_OPTIONS = ("table", "pattern", "key", "entity", "name_pattern", "decimal", "timezone", "lastcounter", "sheet")
_SHOWN_ROWS, _SHOWN_COLUMNS, _CELL_WIDTH = 5, 8, 24


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def new(
    shell: Shell,
    name: str,
    origin: Annotated[str, _option("PATH_OR_URL", "A file, a folder, a quoted glob or a database URL.", "--from")],
    table: Annotated[str | None, _option("T", "The database's table.")] = None,
    pattern: Annotated[str | None, _option("P", "fact, current, scd2, snapshot, swap, metrics or hierarchy.")] = None,
    key: Annotated[list[str] | None, _option("COLUMN", "A column of the key, or none.")] = None,
    entity: Annotated[str | None, _option("COLUMN", "The column that names each row's entity, or none.")] = None,
    name_pattern: Annotated[str | None, _option("RE", "Its named groups make columns of the files' names.")] = None,
    types: Annotated[
        list[str] | None, _option("COLUMN=TYPE", "As in id=text, or 'day=date %d/%m/%Y'.", "--type")
    ] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: . or ,")] = None,
    timezone: Annotated[str | None, _option("ZONE", "For times that give no offset.")] = None,
    lastcounter: Annotated[str | None, _option("COLUMN", "The column that tells new rows, or none.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
    others: Annotated[list[str] | None, _option("WHAT=ANSWER", "Answer any other question.", "--set")] = None,
) -> None:
    """Look at a source, and write a task for it in simulation mode."""
    given = (table, pattern, joined(key) if key else None, entity, name_pattern, decimal, timezone, lastcounter, sheet)
    answers = {what: answer for what, answer in zip(_OWN_OPTIONS, given, strict=True) if answer is not None}
    answers |= {f"type.{column}": kind for column, kind in _pairs("--type", types, last=True).items()}
    answers |= _pairs("--set", others, last=False) | {"name": name}
    origin, variables = resolve(origin, shell.workspace)
    asks = shell.can_ask and not shell.yes

    draft = shell.call(ProposeTask(origin, answers, variables))
    shown = False
    while True:
        if draft.rows and not shown and not shell.json:
            shown = _show_rows(draft)
        if not draft.questions:
            break
        if not asks:
            raise _unanswered(draft.questions)
        question = draft.questions[0]
        answers[question.key] = _ask(shell, question)
        draft = shell.call(ProposeTask(origin, answers, variables))
    _check_used(draft)
    change = shell.call(CreateTask(origin, answers, variables)).change

    shell.answer({"task": draft.name, "file": draft.file, "change": change}, lambda _: _show_file(draft))
    for note in draft.notes:
        output.say(note, aside=shell.json)
    if shell.json:
        return
    if asks and shell.ask("Simulate it now? [Y/n]").lower() in ("", "y", "yes"):
        typer.main.get_command(runs.commands)(["run", "--", draft.name], obj=shell)
    else:
        folder = ["-w", str(shell.folder)] if shell.folder else []
        output.say(f"Try it, changing nothing, with: {shlex.join(['etltui', *folder, 'run', draft.name])}")


def _pairs(option: str, given: list[str] | None, *, last: bool) -> dict[str, str]:
    """Splits at the first `=`, or at the `last` where the left side may hold one."""
    pairs = [text.rpartition("=") if last else text.partition("=") for text in given or ()]
    if not all(left and sign for left, sign, _ in pairs):
        raise EtlError(f"{option} takes a name, then = and its value", usage=True)
    return {left: right for left, _, right in pairs}


def _spelled(key: str, answer: str) -> str:
    """The option that gives an answer."""
    if key in _OWN_OPTIONS:
        return f"--{key.replace('_', '-')} {shlex.quote(answer)}"
    if key.startswith("type."):
        return f"--type {shlex.quote(f'{key[5:]}={answer}')}"
    return "another NAME" if key == "name" else f"--set {shlex.quote(f'{key}={answer}')}"


def _unanswered(questions: list[Decision]) -> EtlError:
    def how(question: Decision) -> str:
        options = [
            _spelled(question.key, choice.value) + f" ({choice.remark})" * bool(choice.remark)
            for choice in question.choices
        ]
        return f"{question.why} Answer with: {some(options, 12) or _spelled(question.key, '...')}"

    return EtlError(". ".join(map(how, questions)), "No task was written.", usage=True)


def _check_used(draft: Draft) -> None:
    for key in draft.unused:
        option = _spelled(key, "...")
        if key.startswith("type."):
            raise EtlError(f"{option} names no column", suggest(key[5:], draft.columns), usage=True)
        decided = [decision.key for decision in draft.decisions if not decision.key.startswith("type.")]
        raise EtlError(f"{option} does not apply to this task", f"What does: {', '.join(decided)}.", usage=True)


def _ask(shell: Shell, question: Decision) -> str:
    output.say(question.why, aside=True)
    for number, choice in enumerate(question.choices, 1):
        output.say(f"  {number}  {choice.value}  {choice.remark}".rstrip(), aside=True)
    answer = shell.ask(f"{question.label}:")
    if not answer:
        raise EtlError("No task was written", usage=True)
    return {str(number): choice.value for number, choice in enumerate(question.choices, 1)}.get(answer, answer)


def _show_rows(draft: Draft) -> bool:
    def cut(cells: list[Any]) -> list[str]:
        texts = [cell or "" for cell in cells[:_SHOWN_COLUMNS]] + ["…"] * (len(cells) > _SHOWN_COLUMNS)
        return [text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…" for text in texts]

    output.table(cut(draft.columns), map(cut, draft.rows[:_SHOWN_ROWS]))
    output.say()
    return True


def _show_file(draft: Draft) -> None:
    output.say(f"Wrote {draft.file}:")
    for line in ["", *draft.text.splitlines(), ""]:
        output.say(f"    {line}".rstrip())
