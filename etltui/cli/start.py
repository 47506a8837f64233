"""The ways in: the console, the demo and a new workspace."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from etltui.cli import output
from etltui.cli.shell import Group, Shell
from etltui.model.errors import EtlError
from etltui.model.workspace import Workspace

commands = Group()


def _need_terminal(shell: Shell, instead: str) -> None:
    if shell.json or not (shell.can_ask and sys.stdout.isatty()):
        raise EtlError("The console needs a terminal", instead, usage=True)


def _open_console(workspace: Workspace, *, read_only: bool = False, greeting: str = "") -> None:
    from etltui.console.app import run_console

    raise typer.Exit(run_console(workspace, read_only=read_only, greeting=greeting))


def console(
    shell: Shell,
    read_only: Annotated[bool, typer.Option("--read-only", help="Open the console to look, not to change.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Load files into a DuckDB warehouse, and know which real system each row is about.

    With no command, it opens the console.
    """
    if version:
        from etltui import __version__

        shell.answer(__version__, output.say)
        return
    _need_terminal(shell, "See the commands with: etltui --help")
    workspace = Workspace.find(shell.folder)
    if not workspace:
        output.say("This folder is not in an etltui workspace.")
        output.say("  d  Open the demo, in a temporary folder")
        output.say(f"  n  Make a new workspace here, in {Path.cwd()}")
        choice = shell.ask("Which? [d/n, or Enter to leave]").lower()
        if choice == "d":
            _demo(shell, None, headless=False)
        if choice != "n":
            return
        workspace = Workspace.create(Path.cwd())
    _open_console(workspace, read_only=read_only)


@commands.add("init")
def init(shell: Shell, folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None) -> None:
    """Make a workspace with no tasks, in a new or existing folder."""
    root = Workspace.create(folder or shell.folder or Path.cwd()).root
    shell.answer(
        {"workspace": str(root)}, lambda _: output.say(f"{root} is a workspace. Put task files in its tasks folder.")
    )


@commands.add("demo")
def demo(
    shell: Shell,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Keep it here, not in a temporary folder.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Play the story and print it, with no console.")] = False,
) -> None:
    """Open a small sample datacentre in a fresh workspace."""
    _demo(shell, folder or shell.folder, headless=headless)


def _demo(shell: Shell, folder: Path | None, *, headless: bool) -> None:
    from etltui.demo import story
    from etltui.demo.workspace import demo_workspace

    if not headless:
        _need_terminal(shell, "Without one, try: etltui demo --headless")
        output.say("Loading the demo's first days...", aside=True)
    with demo_workspace(folder) as workspace:
        if not headless:
            _open_console(workspace, greeting=story.GREETING)
        told = []
        for line in story.play(workspace):
            told.append(line)
            if not shell.json:
                output.say(line)
                sys.stdout.flush()
    if shell.json:
        output.json({"workspace": folder and str(workspace.root), "story": told})
