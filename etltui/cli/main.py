"""The entry point."""

import gc
import os
import sys


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # Imported here, so that Ctrl-C during the imports is as quiet as later.
        from etltui.cli.program import perform

        # What was imported lives to the end, so no collection need look at it, not even the last.
        gc.freeze()
        sys.exit(perform(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
