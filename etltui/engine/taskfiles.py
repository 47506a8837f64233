"""Edits to task files that keep their comments and order."""

import io
from collections.abc import Callable
from typing import Any

from etltui.model.task import Task
from etltui.model.workspace import Workspace
from etltui.warehouse.changes import FileEdit, text_of


def edited(workspace: Workspace, task: Task, change: Callable[[Any], None]) -> FileEdit:
    """`change` alters the file's document in place."""
    from ruamel.yaml import YAML

    before = text_of(workspace, task.file) or ""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(before.replace("\r\n", "\n"))
    change(document)
    after = io.StringIO(newline="\r\n" if "\r\n" in before else "\n")
    yaml.dump(document, after)
    return FileEdit(task.file, before, after.getvalue())


def set_first(mapping: Any, key: str, value: str) -> None:
    """A new key goes on top, where it parts no comment from the line that it is about."""
    if key in mapping:
        mapping[key] = value
    else:
        mapping.insert(0, key, value)
