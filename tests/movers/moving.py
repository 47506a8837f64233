"""Movers, and the folders that they work on."""

import json
import os
from contextlib import contextmanager

import pytest


def mover(site, origin, to, name="move", mode="production", **keys):
    lines = {"kind": "mover", "from": origin, "to": to} | keys
    site.task(
        name,
        "\n".join(f"{key}: {json.dumps(value, default=str, ensure_ascii=False)}" for key, value in lines.items()),
        mode,
    )


def put(folder, files):
    """Dated long ago, so that no mover waits to see whether they are still being written."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        os.utime(folder / name, (10**9, 10**9))


def held(folder):
    """Every file below a folder, hidden ones too."""
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def ok(run):
    assert run.exit == "OK", run.message
    return run


def failed(run, *words):
    assert run.exit == "FAILED" and all(word in run.message for word in words), run.message
    return run


@contextmanager
def meanwhile(owner, method, happen):
    """Something happens outside, once, just before the mover's next call of a method."""
    real, waiting = getattr(owner, method), [happen]

    def call(*arguments, **options):
        if waiting:
            waiting.pop()()
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, call)
        yield
    assert not waiting
