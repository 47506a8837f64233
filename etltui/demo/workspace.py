"""Makes the demo's workspace, and takes it to where its story starts."""

import itertools
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from etltui.client.client import Client
from etltui.client.launch import stop_engine
from etltui.client.watch import Watch
from etltui.demo.inventories import inventories
from etltui.demo.series import measurements
from etltui.model import requests as r
from etltui.model.bundled import bundled
from etltui.model.errors import EtlError
from etltui.model.runs import Run
from etltui.model.workspace import Workspace

_FIRST_RUNS = (
    *("agent_metrics", "cmdb", "network_scan", "hypervisor", "applications"),
    *("shop_orders", "storage_arrays", "backup_jobs", "licences", "nightly"),
)


@contextmanager
def demo_workspace(folder: Path | None) -> Iterator[Workspace]:
    """With no folder it is temporary. Either way, nothing is left running."""
    with ExitStack() as stack:
        if not folder:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="etltui-"))) / "demo"
            # A hang-up would otherwise leave it behind.
            signal.signal(signal.SIGHUP, lambda *_: sys.exit(1))
        elif folder.exists() and any(folder.iterdir()):
            raise EtlError(f"{folder} is not empty, and the demo overwrites nothing", "Name a new folder.", usage=True)
        workspace = Workspace.create(folder)
        stack.callback(stop_engine, workspace)
        _write_files(workspace.root)
        with Client(workspace) as client:
            _load_first_days(client)
        yield workspace


def _copy(source: Path, target: Path) -> None:
    """Without the modes: an installed package may be read-only."""
    for path in source.rglob("*.*"):
        (target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / path.relative_to(source))


def _write_files(root: Path) -> None:
    for folder in ("tasks", "inbox"):
        _copy(bundled("sample_data") / folder, root / folder)
    (root / "inbox/backups").mkdir()
    this_hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0, tzinfo=None)
    for name, text in itertools.chain(measurements(this_hour), inventories()):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def run(client: Client, task: str, max_chunks: int | None = None) -> Run:
    watch = Watch(client)
    return watch.result(client.call(r.StartRun(task, max_chunks=max_chunks)).run)


def _load_first_days(client: Client) -> None:
    for task in _FIRST_RUNS:
        run(client, task)
    agents = client.call(r.ListEntities(task="agent_metrics")).items
    for entity in agents:
        client.call(r.RenameEntity(entity.id, f"ny_{entity.name}"))
    client.call(r.MoveEntities([entity.id for entity in agents], "Checkout"))
    _copy(bundled("sample_data") / "second_night", client.workspace.root / "inbox/nightly")
    run(client, "nightly")
    run(client, "vcenter")
