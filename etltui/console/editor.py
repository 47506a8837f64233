"""Hands the terminal to the user's editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from textual.app import SuspendNotSupported

from etltui.console.host import Host
from etltui.model.errors import EtlError


def edit_file(host: Host, path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    trouble = None
    try:
        # Textual does not resume if an exception leaves this block.
        with host.suspend():
            try:
                subprocess.run([*shlex.split(editor), str(path)], check=False)
            except (OSError, ValueError) as error:
                trouble = f"The editor '{editor}' cannot be started: {error}"
    except SuspendNotSupported:
        trouble = "This terminal cannot be handed to an editor"
    if trouble:
        raise EtlError(trouble, "Set $EDITOR to one that works.")


def edit_sql(host: Host, text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "query.sql")
        path.write_text(text)
        edit_file(host, path)
        return path.read_text(errors="replace").strip() + "\n"
