"""Edits to task files. Only the characters of the value change, so comments and layout stay as they were typed."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from etltui.model.errors import EtlError
from etltui.model.task import Task
from etltui.model.workspace import Workspace
from etltui.warehouse.changes import FileEdit, text_of

# Keys and list positions, from the top of the file.
Path = tuple[str | int, ...]


def edited(workspace: Workspace, task: Task, values: Mapping[Path, str]) -> FileEdit:
    """Sets each path to a text. Only the last key of a path may be new."""
    before = after = text_of(workspace, task.file) or ""
    for path, value in values.items():
        with suppress(yaml.YAMLError, LookupError):
            changed = _set(after, path, value)
            # An alias, for one, would carry the edit to another place.
            if _meaning(changed) == _with(_meaning(after), path, value):
                after = changed
                continue
        key = ".".join(map(str, path))
        what = f"{key} is written in a way that cannot be changed safely"
        raise EtlError.of(task.fault(key, what, f"Set it to {value} by hand."))
    return FileEdit(task.file, before, after)


def _meaning(text: str) -> Any:
    return yaml.load(text, yaml.BaseLoader)


def _with(data: Any, path: Path, value: str) -> Any:
    """A list of one may be written without its brackets, and a step as just its task."""
    if not path or isinstance(data, str):
        return value
    key, rest = path[0], path[1:]
    if isinstance(data, list):
        return [_with(item, rest, value) if n == key else item for n, item in enumerate(data)]
    return _with(data, rest, value) if isinstance(key, int) else data | {key: _with(data.get(key), rest, value)}


def _set(text: str, path: Path, value: str) -> str:
    plain = re.fullmatch(r"\w[\w.-]*", value) and value != "null"
    spelled = value if plain else json.dumps(value, ensure_ascii=False)
    node: Any = yaml.compose(text, yaml.BaseLoader)
    for key in path:
        if isinstance(node, yaml.SequenceNode):
            node = node.value[key]
        elif isinstance(node, yaml.MappingNode) and isinstance(key, str):
            entries = {name.value: item for name, item in node.value}
            if key not in entries:
                return _insert(text, node, f"{key}: {spelled}")
            node = entries[key]
    start: int = node.start_mark.index
    end = start + len(text[start : node.end_mark.index].rstrip())
    return text[:start] + " " * (text[start - 1] == ":") + spelled + text[end:]


def _insert(text: str, mapping: yaml.MappingNode, entry: str) -> str:
    first: yaml.Mark = mapping.value[0][0].start_mark
    if mapping.flow_style:
        return f"{text[: first.index]}{entry}, {text[first.index :]}"
    above = text[: first.index - first.column].splitlines(keepends=True)
    # A comment stays with the key under it; but one at the top of the file is about the whole task.
    while first.column and above and above[-1].startswith(" " * first.column + "#"):
        above.pop()
    head = "".join(above)
    return head + " " * first.column + entry + ("\r\n" if "\r\n" in text else "\n") + text[len(head) :]
