"""A run's log file, with a line of JSON for each entry."""

from contextlib import suppress
from pathlib import Path

import msgspec

from etltui.model.runs import LogLine

_LOG_LINES = msgspec.json.Decoder(LogLine)


def read_log(path: Path) -> list[LogLine]:
    lines = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            # A full disk or a kill can leave half a line.
            with suppress(msgspec.DecodeError):
                lines.append(_LOG_LINES.decode(line))
    return lines


def append_log(path: Path, line: LogLine) -> None:
    """A log that cannot be written must not fail its run."""
    with suppress(OSError), path.open("ab") as file:
        file.write(msgspec.json.encode(line) + b"\n")
