"""One pass over a file's bytes: its checksum, and whether DuckDB can read it as it is."""

import codecs
import gzip
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, TextIO, cast

from etltui.model.errors import EtlError
from etltui.sources.discover import File

MAX_LINE = 2_000_000

_BLOCK = 2**20
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {b"PK\x03\x04": "an Excel or zip file", b"PAR1": "a Parquet file", b"\xd0\xcf\x11\xe0": "an Excel file"}


@dataclass(frozen=True)
class Content:
    digest: str
    # UTF-8, with one kind of line end.
    clean: bool
    # Of the first `prefix` bytes, to tell a file that only grew.
    prefix_digest: str | None = None
    prefix_ends_line: bool = False


def inspect(file: File, check: Callable[[], None], prefix: int = 0) -> Content:
    checksum = hashlib.sha256()
    decoder = codecs.getincrementaldecoder("utf-8")()
    clean, ends, at = True, set(), 0
    prefix_digest, prefix_ends_line, previous = None, False, b""
    with open(file.path, "rb") as stream:
        # Each block stops at a line end, so that none splits a CRLF.
        while at < file.size and (block := stream.read(_BLOCK) + stream.readline(MAX_LINE)):
            check()
            if 0 < prefix < file.size and at <= prefix < at + len(block):
                cut = prefix - at
                so_far = checksum.copy()
                so_far.update(block[:cut])
                prefix_digest = so_far.hexdigest()
                around = (previous[-1:] + block[:cut])[-1:] + block[cut : cut + 1]
                prefix_ends_line = b"\n" in around or b"\r" in around
            checksum.update(block)
            at, previous = at + len(block), block
            if clean:
                ends |= _line_ends(block)
                clean = len(ends) < 2 and "CR" not in ends and b"\0" not in block and _is_utf8(decoder, block)
                clean = clean and (block.endswith(b"\n") or len(block) < _BLOCK + MAX_LINE)
    file.check_unchanged()
    return Content(checksum.hexdigest(), clean and not decoder.getstate()[0], prefix_digest, prefix_ends_line)


def _line_ends(block: bytes) -> set[str]:
    if b"\r" not in block:
        return {"LF"} if b"\n" in block else set()
    both = block.count(b"\r\n")
    counts = {"CRLF": both, "CR": block.count(b"\r") - both, "LF": block.count(b"\n") - both}
    return {end for end, count in counts.items() if count}


def _is_utf8(decoder: codecs.IncrementalDecoder, block: bytes) -> bool:
    try:
        return block.isascii() or decoder.decode(block) is not None
    except UnicodeDecodeError:
        return False


def _open_bytes(file: File) -> IO[bytes]:
    with open(file.path, "rb") as stream:
        magic = stream.read(4)
    if magic in _NOT_TEXT:
        raise EtlError(f"this is {_NOT_TEXT[magic]}, not delimited text", "Save it as CSV.", file=file.shown)
    return cast(IO[bytes], gzip.open(file.path)) if magic.startswith(_GZIP) else open(file.path, "rb")


def guess_encoding(file: File, check: Callable[[], None]) -> str:
    """Judges by the first block that is not plain ASCII."""
    import chardet

    with _open_bytes(file) as stream:
        while (block := stream.read(_BLOCK) + stream.readline(_BLOCK)).isascii() and b"\0" not in block:
            check()
            if not block:
                return "utf-8"
    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    found = chardet.detect(block, include_encodings=encodings, max_bytes=len(block))["encoding"]
    # Damaged UTF-8 would pass for cp1252, and every accented letter in it would be garbled.
    if not found or (found.lower() in ("cp1252", "windows-1252") and not block.decode("utf-8", "ignore").isascii()):
        return "utf-8"
    return found


def open_text(file: File, encoding: str) -> TextIO:
    """Every kind of line end reads as LF."""
    return io.TextIOWrapper(_open_bytes(file), "utf-8-sig" if encoding == "utf-8" else encoding)
