"""Shows a run as it goes: its log, under which a terminal gets a progress bar."""

import shutil
import sys
import time

from etltui.cli import output
from etltui.client.watch import Watch
from etltui.model.runs import Run
from etltui.model.text import bar, duration, printable

# A run that is over sooner gets no bar.
_QUIET_SECONDS = 0.5


def follow(watch: Watch, number: int, *, with_log: bool) -> Run:
    began, drawn, run = time.monotonic(), False, None
    try:
        for item in watch.follow(number):
            if drawn:
                sys.stderr.write("\r\x1b[K")
                sys.stderr.flush()
                drawn = False
            if isinstance(item, Run):
                run = item
            elif with_log:
                output.log_line(item)
            elapsed = time.monotonic() - began
            if run and run.active and elapsed > _QUIET_SECONDS and sys.stderr.isatty():
                step, fraction = (run.progress.step, run.progress.fraction) if run.progress else ("queued", 0.0)
                line = f"{bar(fraction, 24)} {fraction:4.0%}  {step:<8} {duration(elapsed)}  {run.rows.read:,} rows"
                sys.stderr.write(printable(line)[: shutil.get_terminal_size().columns - 1])
                sys.stderr.flush()
                drawn = True
    finally:
        if drawn:
            sys.stderr.write("\r\x1b[K")
    assert run
    return run
