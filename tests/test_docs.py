"""The docs describe what exists."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from etltui.console.actions import Action
from etltui.console.widgets.pane import Pane
from scripts import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_generated_tables_are_current():
    for path, text in reference.current().items():
        assert path.read_text() == text, "run: python scripts/reference.py"


def test_every_console_action_is_in_the_table_of_keys():
    kinds = [Pane]
    for kind in kinds:
        kinds += kind.__subclasses__()
    listed = {kind for kinds in reference.PLACES.values() for kind in kinds}
    acting = {
        kind for kind in kinds if any(isinstance(getattr(m, "action", None), Action) for m in vars(kind).values())
    }
    assert acting <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_the_readmes_first_load_runs_as_written(tmp_path):
    (commands,) = [block for block in blocks(PAGES[0], "sh") if "etltui init" in block]
    program = f'etltui() {{ {shlex.quote(sys.executable)} -m etltui "$@"; }}'
    script = f"set -e; {program}; trap 'etltui engine stop' EXIT\n{commands}"
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"web1 +2 +43\.5", done.stdout)


def test_the_example_task_loads(site):
    site.write("tasks/example.yaml", blocks(ROOT / "docs/tasks.md", "yaml")[0])
    site.write("inbox/web1.csv", "ts,cpu\n2026-01-01 00:00,40\n")
    assert site.run("example").exit == "OK"
    assert site.sql("SELECT entity_name, metric, value FROM etl.metrics ORDER BY 2") == [
        ("web1", "cpu", 40),
        ("web1", "idle", 60),
    ]
