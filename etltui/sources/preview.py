"""A look into a file, in any format, without loading it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from etltui.model.errors import EtlError
from etltui.model.task import FILE_COLUMN, Column, Source
from etltui.model.workspace import Workspace
from etltui.sources import fields
from etltui.sources.chunk import Needs, fold
from etltui.sources.conform import storable
from etltui.sources.discover import File, find_files
from etltui.sources.formats.base import Opened, Reading
from etltui.sources.header import Wanted
from etltui.sources.opener import Opener, blame_file
from etltui.warehouse.db import Db
from etltui.warehouse.sql import idents


class Preview(msgspec.Struct, frozen=True):
    # Each column, as a task would name it, with the SQL type that it has if it is not declared.
    columns: dict[str, str]
    rows: list[tuple[str | None, ...]]


def preview(db: Db, workspace: Workspace, source: Source, limit: int = 100) -> Preview:
    """The columns and first rows, as text, of the first file that `source` finds and that holds something.

    `Source(files=[path_or_glob])` is enough. Where a file needs a setting, the error names it.
    """
    files = find_files(workspace, source)
    if not files:
        raise EtlError(f"No file matches {', '.join(source.files)}", usage=True)
    for file in files:
        with _glance(db, workspace, Wanted(source), file) as (reading, opened), blame_file(file.shown):
            if not opened:
                continue
            columns = _columns(opened)
            text = fields.combine(reading, {0: opened}, dict.fromkeys(columns, Column("VARCHAR"))).relation
            db.temp("_preview", f"SELECT {idents(columns)} FROM {text} WHERE _flaw IS NULL LIMIT {limit:d}")
            for name in opened.doubtful & columns.keys():
                if not db.rows(f"FROM _preview WHERE {idents([name])} <> '' LIMIT 1"):
                    del columns[name]
            return Preview(columns, db.rows(f"SELECT {idents(columns)} FROM _preview"))
    return Preview({}, [])


def first_header(db: Db, workspace: Workspace, source: Source, needs: Needs) -> dict[str, str] | None:
    """The columns and types that the source's last file would give. None if there is none, or it is unreadable."""
    declared = {fold(name): column.type for name, column in needs.types.items()}
    wanted = Wanted(source, [*needs.used, *needs.types], needs.stored)
    from_name = dict.fromkeys([*re.compile(source.name_pattern or "").groupindex, FILE_COLUMN], "VARCHAR")
    with suppress(EtlError, OSError):
        for file in find_files(workspace, source)[-1:]:
            with _glance(db, workspace, wanted, file) as (_, opened):
                if opened:
                    columns = _columns(opened) | from_name
                    return {name: declared.get(fold(name), kind) for name, kind in columns.items()}
    return None


def _columns(opened: Opened) -> dict[str, str]:
    return {name: storable(kind) for name, kind in zip(opened.names, opened.types, strict=True) if name}


@contextmanager
def _glance(db: Db, workspace: Workspace, wanted: Wanted, file: File) -> Iterator[tuple[Reading, Opened | None]]:
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch:
        reading = Reading(db, wanted.source, wanted, Path(scratch), glance=True)
        yield reading, Opener(reading).open(file, clean=False)
