"""A new task, proposed from a look at its source."""

import msgspec

from etltui.model.errors import Problem
from etltui.model.requests import Edit, Request


class Choice(msgspec.Struct, frozen=True):
    value: str
    remark: str = ""


class Decision(msgspec.Struct, frozen=True):
    """Something about the new task that was proposed, answered, or is still to be asked."""

    # Its key in `answers`, such as `pattern` or `type.asset_id`.
    key: str
    label: str
    # None if the data cannot settle it, so that the user must. `why` is then the question.
    value: str | None
    why: str
    choices: list[Choice] = []
    # An answer may be any text, and not only one of `choices`. A list has commas between its items.
    free: bool = False


class Draft(msgspec.Struct, frozen=True):
    name: str
    decisions: list[Decision]
    # The first rows, as text.
    columns: list[str]
    rows: list[list[str | None]]
    # The task file; empty while a question is open.
    text: str
    # Why it cannot be saved as it is.
    problem: Problem | None = None


class ProposeTask(Request[Draft], frozen=True):
    # An absolute path or glob, or a database URL.
    origin: str
    # By decision, what the user has said.
    answers: dict[str, str] = {}
    # The client's values for the URL's ${NAME}s.
    variables: dict[str, str] = {}


class CreateTask(Edit, frozen=True):
    origin: str
    answers: dict[str, str] = {}
    variables: dict[str, str] = {}
