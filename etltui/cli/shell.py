"""What every command shares: its options, its engine, and the way that it asks before a change."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import typer

from etltui.cli import output
from etltui.client.client import Client
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.requests import Edit, Request
from etltui.model.workspace import Workspace

T = TypeVar("T")

# Ids are 32-bit in the warehouse.
Id = Annotated[int, typer.Argument(min=1, max=2**31 - 1)]


@dataclass
class Shell:
    """One invocation."""

    folder: Path | None = None
    yes: bool = False
    json: bool = False

    @functools.cached_property
    def workspace(self) -> Workspace:
        if found := Workspace.find(self.folder):
            return found
        fix = "Name one with -w DIR, make one with: etltui init, or try: etltui demo"
        raise EtlError("This folder is not in a workspace", fix, usage=True)

    @functools.cached_property
    def client(self) -> Client:
        return Client(self.workspace)

    def call(self, request: Request[T]) -> T:
        return self.client.call(request)

    def answer(self, value: T, in_words: Callable[[T], object]) -> None:
        if self.json:
            output.json(value)
        else:
            in_words(value)

    @property
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: str) -> str:
        output.say(question, end=" ", aside=True)
        return sys.stdin.readline().strip()

    def agrees(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]").lower() in ("y", "yes")

    def edit(self, request: Edit, *, confirm: bool = False) -> Effect:
        """With `confirm`, it first shows the effect and asks."""
        if confirm and not self.yes:
            preview = self.call(msgspec.structs.replace(request, preview=True))
            if preview.token:
                self._confirm(preview)
            request = msgspec.structs.replace(request, token=preview.token)
        done = self.call(request)
        self.answer(done, functools.partial(output.effect, brief=bool(request.token)))
        return done

    def _confirm(self, effect: Effect) -> None:
        output.effect(effect, aside=True)
        if not self.can_ask:
            raise EtlError(
                "Nothing was changed, since there is no terminal to ask on", "Add --yes to go ahead.", usage=True
            )
        name = effect.confirm_name
        if not (self.ask(f"Type {name} to go ahead:") == name if name else self.agrees("Go ahead?")):
            raise EtlError("Nothing was changed", usage=True)


_COMMON = {
    "workspace": Annotated[Path | None, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")],
    "yes": Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")],
    "json": Annotated[bool, typer.Option("--json", help="Print one JSON value.")],
}


def with_shell(function: Callable[..., None]) -> Callable[..., None]:
    """Gives a command or group the common options, and passes the `Shell` in place of its first parameter."""

    def wrapper(context: typer.Context, workspace: Path | None, yes: bool, json: bool, **arguments: Any) -> None:
        shell: Shell = context.obj
        shell.folder, shell.yes, shell.json = workspace or shell.folder, yes or shell.yes, json or shell.json
        if not context.invoked_subcommand:
            function(shell, **arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter("context", keyword, annotation=typer.Context)]
    parameters += [own.replace(kind=keyword) for own in list(inspect.signature(function).parameters.values())[1:]]
    parameters += [
        inspect.Parameter(name, keyword, annotation=kind, default=None if name == "workspace" else False)
        for name, kind in _COMMON.items()
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    wrapper.__doc__, wrapper.__name__ = function.__doc__, function.__name__
    return wrapper


class Group(typer.Typer):
    def __init__(self, help: str | None = None) -> None:
        super().__init__(help=help, no_args_is_help=bool(help), rich_markup_mode=None, add_completion=False)
        if help:
            self.callback()(with_shell(lambda shell: None))

    def add(self, name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
        return lambda function: self.command(name)(with_shell(function))
