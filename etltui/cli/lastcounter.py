"""Commands about where a task's sources stand."""

import click

from etltui.cli import output
from etltui.cli.shell import Group, Shell
from etltui.model import requests as r
from etltui.model.runs import Lastcounter
from etltui.model.text import moment

commands = Group(help="See or change how far a task has read its sources.")

_source = click.option("--source", metavar="S", help="Which of the task's named sources.")


@commands.command("show")
@click.argument("task")
def show(shell: Shell, task: str) -> None:
    """Show each source's lastcounter, when it last moved, and how its last run ended."""

    def table(found: list[Lastcounter]) -> None:
        rows = [(x.source or task, x.column, x.value or "none", moment(x.updated_at), x.last_exit) for x in found]
        output.table(["SOURCE", "COUNTS BY", "VALUE", "UPDATED", "LAST EXIT"], rows)

    shell.answer(shell.call(r.ListLastcounters(task)), table)


@commands.command("set")
@click.argument("task")
@click.argument("value")
@_source
def set_value(shell: Shell, task: str, value: str, source: str | None) -> None:
    """Set it to a time, a number or a file, after seeing what will be read again or skipped."""
    shell.edit(r.SetLastcounter(task, value, source), confirm=True)


@commands.command("reset")
@click.argument("task")
@_source
def reset(shell: Shell, task: str, source: str | None) -> None:
    """Have the next run read the source from its beginning. No row is stored twice."""
    shell.edit(r.SetLastcounter(task, None, source), confirm=True)
