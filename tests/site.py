"""A workspace with its engine, and the things that a user does to it."""

import asyncio
import functools
import io
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from pathlib import Path
from unittest import mock

from etltui.cli import program
from etltui.client import launch
from etltui.client.client import Client
from etltui.client.watch import Watch
from etltui.engine.server import Server
from etltui.model import requests as r
from etltui.model.settings import read_settings
from etltui.model.workspace import Workspace
from etltui.warehouse.file import Warehouse


def until(condition, seconds=20):
    """Waits for something that another process or thread does, and gives it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


@functools.cache
def _new_warehouse():
    """The bytes of one that is just made, which are quicker to copy than to make again."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(Path(folder))
        Warehouse(workspace, read_settings(workspace)).close()
        return workspace.warehouse.read_bytes()


def _perform_here(command):
    """As `subprocess.run` would give it, but without the cost of starting Python."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in range(2))
    with mock.patch.multiple(sys, stdin=io.StringIO(), stdout=out, stderr=err):
        try:
            status = program.perform(command[command.index("-w") :])
        except SystemExit as ending:
            status = ending.code
    return subprocess.CompletedProcess(command, status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


class Site:
    """The engine is the real one, behind its real socket.

    It runs on a thread, and commands run in this process, unless `process` asks that each have its own.
    """

    def __init__(self, root, *, process=False):
        self.workspace = Workspace.create(root)
        self.root = self.workspace.root
        self.process = process
        self._client = None
        self._thread = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def _serve(self, ready):
        async def serve():
            await Server(warehouse, stays_up=True).serve(ready.set)

        self.workspace.private.mkdir(exist_ok=True)
        self.workspace.lock.touch()
        try:
            if not self.workspace.warehouse.exists():
                self.workspace.warehouse.write_bytes(_new_warehouse())
            warehouse = Warehouse(self.workspace, read_settings(self.workspace))
            asyncio.run(serve())
            warehouse.close()
        finally:
            ready.set()

    def start(self):
        if not self.process and not self._thread:
            ready = threading.Event()
            self._thread = threading.Thread(target=self._serve, args=[ready], daemon=True)
            self._thread.start()
            ready.wait()

    def stop(self):
        launch.stop_engine(self.workspace)
        if self._thread:
            self._thread.join()
        self._client = self._thread = None

    @property
    def client(self):
        if not (self._client and self._client.connected):
            self.start()
            self._client = Client(self.workspace)
        return self._client

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def task(self, name, text, mode="production"):
        self.write(f"tasks/{name}.yaml", textwrap.dedent(text).strip() + f"\nmode: {mode}\n")

    def call(self, request):
        return self.client.call(request)

    def run(self, task, **options):
        watch = Watch(self.client)
        return watch.result(self.call(r.StartRun(task, **options)).run)

    def sql(self, query):
        """Rows as tuples of JSON values, so times are text."""
        return [tuple(json.loads(bytes(cell)) for cell in row) for row in self.call(r.Query(query)).rows]

    def value(self, query):
        return self.sql(query)[0][0]

    def rejects(self, run):
        return self.call(r.ListRejects(run.run)).items

    def log(self, run):
        return "\n".join(line.text for line in self.call(r.ReadLog(run.run)))

    def entity(self, name):
        """The id of the one entity with this name."""
        (found,) = [entity.id for entity in self.call(r.ListEntities()).items if entity.name == name]
        return found

    def command(self, *arguments):
        return [sys.executable, "-m", "etltui", "-w", str(self.root), *map(str, arguments)]

    def cli(self, *arguments, status=0, env=None):
        self.start()
        if self.process or env:
            done = subprocess.run(
                self.command(*arguments),
                capture_output=True,
                text=True,
                stdin=subprocess.DEVNULL,
                env=os.environ | (env or {}),
                timeout=60,
            )
        else:
            done = _perform_here(self.command(*arguments))
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)
