"""What every command has in common, and the main job from the command line."""

import json
import os
import pty
import signal
import subprocess
import sys

from etltui.model import requests as r
from tests.samples import ENDLESS, metrics_task


def etltui(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "etltui", *map(str, arguments)], capture_output=True, text=True, **options
    )


def test_simulate_load_and_look(process_site):
    site = process_site
    metrics_task(site, "agents", ["web1", "web2"], mode="simulation")
    site.write("agents/2.csv", "ts,host,metric,value\n2026-01-02 00:00,web1,cpu,1\n\n2026-01-02 01:00,web1,cpu,high\n")
    report = site.cli("run", "agents").stdout
    assert "web2" in report and "etltui task mode agents production" in report
    assert site.value("SELECT count(*) FROM etl.metrics") == 0
    site.cli("task", "mode", "agents", "production")
    run = site.json("run", "agents")
    assert (run["simulated"], run["status"], run["exit"]) == (False, "ENDED", "WARNING")
    assert run["rows"] == {
        "read": 50,
        "inserted": 49,
        "updated": 0,
        "deleted": 0,
        "unchanged": 0,
        "repeated": 0,
        "rejected": 1,
    }
    assert run["entities"] == {"created": 2, "matched": 0}
    (reject,) = site.json("rejects", run["run"])
    assert (reject["file"], reject["line"], reject["row"]) == ("agents/2.csv", 4, "2026-01-02 01:00,web1,cpu,high")
    assert site.json("run", "agents")["message"] == "Empty directory"
    assert [each["run"] for each in site.json("runs", "agents")] == [3, 2, 1]
    (task,) = site.json("task", "list")
    assert (task["mode"], task["status"], task["last_exit"], task["next_run"]) == (
        "production",
        "ENDED",
        "WARNING",
        None,
    )
    assert site.cli("logs", "agents", "--tail", 1).stdout.count("\n") == 1


def test_the_log_level_goes_from_the_outcome_to_every_decision(site):
    metrics_task(site, "agents", ["web1"])
    logs = [site.log(site.run("agents", simulate=True, log_level=level)).splitlines() for level in (1, 5, 10)]
    assert len(logs[0]) == 1 and logs[0][0].startswith("OK")
    assert len(logs[0]) < len(logs[1]) < len(logs[2])
    assert any("web1" in line for line in logs[2])


def test_the_workspace_is_found_by_option_before_or_after_by_variable_or_upward(site, tmp_path):
    metrics_task(site, "agents", ["web1"])
    site.start()
    for found in (
        etltui("--json", "task", "-w", site.root, "list"),
        etltui("task", "list", "--json", "-w", site.root),
        etltui("task", "list", "--json", env=os.environ | {"ETLTUI_WORKSPACE": str(site.root)}),
        etltui("task", "list", "--json", cwd=site.root / "agents"),
    ):
        assert json.loads(found.stdout)[0]["name"] == "agents"
    outside = etltui("task", "list", cwd=tmp_path)
    assert outside.returncode == 2 and "etltui init" in outside.stderr


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "etltui.yaml").write_text("workers: 1\n")
    done = etltui("init", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "tasks").is_dir() and (tmp_path / "etltui.yaml").read_text() == "workers: 1\n"


def test_exit_status_tells_a_failure_from_a_wrong_call(site):
    metrics_task(site, "agents", ["web1"])
    site.write("agents/1.csv", "ts,host,metric,value\nsoon,web1,cpu,1\n")
    site.write("tasks/broken.yaml", "source: {files: x}\nload:\n  patern: fact\n")
    assert site.json("run", "agents", status=1)["exit"] == "FAILED"
    assert "Did you mean 'agents'?" in site.json("run", "agent", status=2)["error"]
    assert "tasks/broken.yaml:3: unknown key 'load.patern'" in site.cli("run", "broken", status=2).stderr
    site.cli("task", "check", status=2)
    assert "needs a terminal" in site.cli(status=2).stderr


def test_with_json_a_wrong_call_prints_its_error_as_the_one_value():
    for arguments, cause in (
        (["run", "--json"], "Missing argument 'TASK'"),
        (["--json", "undo", "run", "last"], "'last' is not a valid"),
        (["runs", "--limt", "3", "--json"], "--limt"),
        (["task", "--json"], "Missing command"),
    ):
        done = etltui(*arguments)
        assert done.returncode == 2 and cause in json.loads(done.stdout)["error"] and cause in done.stderr
    assert etltui("run", "a", "--", "--json").stdout == ""


def test_read_only_before_a_command_looks_and_changes_nothing(site):
    metrics_task(site, "agents", ["web1"])
    site.run("agents")
    for command in (
        "entity rename 1 x",
        "task delete agents --yes",
        "task new other --from agents",
        "undo run 1",
        "run agents",
        "run agents --detach",
        "stop agents",
        "engine start",
        "engine stop",
        f"init {site.root}/new",
        f"demo {site.root}/new --headless",
    ):
        assert "started with --read-only" in site.cli("--read-only", *command.split(), status=2).stderr
    assert [entity["name"] for entity in site.json("--read-only", "entity", "list")] == ["web1"]
    assert (site.call(r.ListChanges()).total, site.call(r.ListRuns()).total) == (0, 1)
    assert not (site.root / "new").exists()


def test_messages_say_what_happened_and_what_comes_next(site):
    assert "docs/chains.md and docs/movers.md" in site.cli("task", "new", "nightly", status=2).stderr
    assert "etltui task new" in site.cli("init").stdout
    assert site.cli("engine", "stop").stdout == "The engine has stopped\n"
    assert site.cli("engine", "stop").stdout == "The engine is not running\n"


def test_ctrl_c_ends_a_command_quietly(site):
    metrics_task(site, "agents", ["web1"])
    site.start()
    ours, theirs = pty.openpty()
    with subprocess.Popen(site.command("task", "delete", "agents"), stdin=theirs, stderr=subprocess.PIPE) as asking:
        said = b""
        while b"[y/N]" not in said and asking.poll() is None:
            said += asking.stderr.read1()
        asking.send_signal(signal.SIGINT)
        assert (asking.stderr.read().strip(), asking.wait()) == (b"", 130)
    os.close(ours)
    os.close(theirs)
    assert (site.workspace.tasks / "agents.yaml").exists()


def test_a_long_run_draws_a_progress_bar_on_a_terminal_and_others_can_follow_and_stop_it(site):
    site.task("endless", ENDLESS)
    site.start()
    ours, theirs = pty.openpty()
    with subprocess.Popen(site.command("run", "endless", "--json"), stdout=subprocess.PIPE, stderr=theirs) as run:
        drawn = b""
        while "░".encode() not in drawn:
            drawn += os.read(ours, 4096)
        with subprocess.Popen(site.command("logs", "endless", "--follow"), stdout=subprocess.PIPE) as follower:
            assert b"endless" in follower.stdout.readline()
            assert site.call(r.StopTask("endless")).status == "ABORTED"
            assert b"FAILED" in follower.stdout.read()
        assert json.loads(run.stdout.read())["status"] == "ABORTED"
    os.close(ours)
    os.close(theirs)


def test_a_command_imports_neither_the_console_nor_duckdb():
    code = "import sys, etltui.cli.program; print({'textual', 'duckdb', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
