"""A file's bytes as text, for the formats that are text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from etltui.model.errors import EtlError
from etltui.sources.content import MAX_LINE
from etltui.sources.formats.base import Raw, Reading

TOO_LONG = f"a line is over the limit of {MAX_LINE:,} bytes"

_BLOCK = MAX_LINE // 2
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def encoding_of(raw: Raw, reading: Reading) -> str:
    """Unless the task names it, it is judged by the first block that is not plain ASCII."""
    if reading.source.encoding or raw.clean:
        return reading.source.encoding or "utf-8"
    with open(raw.path, "rb") as stream:
        while (block := stream.read(_BLOCK) + stream.readline(_BLOCK)).isascii() and b"\0" not in block:
            reading.db.check()
            if not block:
                return "utf-8"
    import chardet

    found = chardet.detect(block, include_encodings=_ENCODINGS, max_bytes=len(block))["encoding"]
    # Damaged UTF-8 would pass for cp1252, and every accented letter in it would be garbled.
    if not found or (found.lower() in ("cp1252", "windows-1252") and not block.decode("utf-8", "ignore").isascii()):
        return "utf-8"
    return found


@contextmanager
def open_text(raw: Raw, encoding: str) -> Iterator[TextIO]:
    """Every kind of line end reads as LF."""
    try:
        with open(raw.path, encoding="utf-8-sig" if encoding == "utf-8" else encoding) as text:
            yield text
    except UnicodeError as error:
        cause = f" ({error.reason})" if isinstance(error, UnicodeDecodeError) else ""
        raise EtlError(f"it is not {encoding} text{cause}", "Set source.encoding.") from None


def read_line(text: TextIO) -> str:
    line = text.readline(MAX_LINE)
    if len(line) == MAX_LINE and not line.endswith("\n"):
        raise EtlError(TOO_LONG)
    return _without_nul(line)


def blocks(text: TextIO, reading: Reading) -> Iterator[str]:
    """The rest of the text, in pieces that end where a line does."""
    while block := text.read(_BLOCK):
        reading.db.check()
        yield _without_nul(block) + read_line(text)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise EtlError("it holds NUL bytes, so it is damaged or is not text", "If it is text, set source.encoding.")
    return text
