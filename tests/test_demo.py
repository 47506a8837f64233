"""The demo, as installed from a wheel."""

import os
import subprocess
import sys
from pathlib import Path

from etltui.client import launch
from etltui.model.workspace import Workspace


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_plays_the_story_outside_the_checkout_and_leaves_nothing_running(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, Path(__file__).parent.parent)
    installed = tmp_path / "installed"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", installed, *tmp_path.glob("*.whl"))
    assert {path.stem for path in (installed / "etltui/themes").iterdir()} >= {"dark", "light", "ansi"}
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}
    assert str(installed) in python("-c", "import etltui; print(etltui.__file__)", **outside)
    story = python("-m", "etltui", "demo", "kept", "--headless", **outside)
    for told in (
        "agent_metrics knows sys2 as ny_sys2",
        "sys2: is ny_sys2",
        "ny_sys2 has: cpu_percent, cpu_ready_ms, disk_iops, memory_percent",
        "storage_arrays: WARNING. 5 rows rejected",
        "backup_jobs: WARNING. Empty directory",
        "licences: FAILED",
        "switch_ports: OK",
        "nightly: FAILED. Step assets failed",
        "nightly: OK",
        "After the undo",
    ):
        assert told in story
    assert not launch.reach(Workspace(tmp_path / "kept"), start=False)


def test_the_demo_never_goes_over_a_workspace(site):
    site.write("tasks/mine.yaml", "mine")
    assert "not empty" in site.cli("demo", site.root, "--headless", status=2).stderr
    assert [path.name for path in site.workspace.tasks.iterdir()] == ["mine.yaml"]
