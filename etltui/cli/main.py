"""Puts the commands together, and turns every failure into a message and an exit status."""

import os
import sys

import typer

from etltui.cli import catalog, engine, lastcounter, new_task, output, query, runs, start, tasks
from etltui.cli.shell import Group, Shell, with_shell
from etltui.model.errors import EtlError, Problem


def build() -> typer.Typer:
    app = Group()
    tasks.task.add("new")(new_task.new)
    app.callback(invoke_without_command=True)(with_shell(start.console))
    for commands in (start.commands, runs.commands, query.commands):
        app.add_typer(commands)
    groups = {
        "task": tasks.task,
        "files": tasks.files,
        "lastcounter": lastcounter.commands,
        "entity": catalog.entity,
        "lookup": catalog.lookup,
        "undo": runs.undo,
        "engine": engine.engine,
    }
    for name, group in groups.items():
        app.add_typer(group, name=name)
    return app


def main() -> None:
    shell = Shell()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        typer.main.get_command(build())(prog_name="etltui", obj=shell, help_option_names=["-h", "--help"])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EtlError, OSError) as error:
        problem = (
            error.problem
            if isinstance(error, EtlError)
            else Problem(error.strerror or str(error), file=error.filename and str(error.filename))
        )
        output.say(problem, aside=True)
        if shell.json:
            output.json({"error": str(problem), "file": problem.file, "line": problem.line})
        sys.exit(2 if problem.usage else 1)
