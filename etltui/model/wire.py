"""What crosses the socket: one JSON value per line."""

import functools
import zlib
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from etltui import __version__
from etltui.model.errors import Problem
from etltui.model.requests import Listing, Request
from etltui.model.runs import LogLine, Run
from etltui.model.tables import Page

Topic = Literal["tasks", "catalog", "data"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


class Greeting(msgspec.Struct, frozen=True):
    """The engine's first line. Its shape never changes, so that any client can read any engine's."""

    version: str
    pid: int
    stays_up: bool


class Call(msgspec.Struct, frozen=True):
    id: int
    name: str
    body: msgspec.Raw = msgspec.Raw(b"{}")


# The one call that an engine takes from a client of any version.
SHUT_DOWN = "ShutDown"


class Reply(msgspec.Struct, frozen=True, tag=True):
    id: int
    value: msgspec.Raw = msgspec.Raw(b"null")
    problem: Problem | None = None


class RunChanged(msgspec.Struct, frozen=True, tag=True):
    run: Run


class Logged(msgspec.Struct, frozen=True, tag=True):
    run: int
    # How many lines the log had before these.
    start: int
    lines: list[LogLine]


class Changed(msgspec.Struct, frozen=True, tag=True):
    """What a client shows of this topic is out of date."""

    topic: Topic


Event = RunChanged | Logged | Changed


def encode(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"


@functools.cache
def version() -> str:
    """The release and a checksum of this package, since two checkouts of one release may speak differently."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return f"{__version__}+{zlib.crc32(source):08x}"


@functools.cache
def answer_type(request: type[Request[Any]]) -> Any:
    base = request.__orig_bases__[0]  # type: ignore[attr-defined]
    (answer,) = get_args(base)
    return Page[answer] if get_origin(base) is Listing else answer  # type: ignore[valid-type]
