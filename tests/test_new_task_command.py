"""`etltui task new`, with a terminal and without."""

import os
import pty
import subprocess

AMBIGUOUS = "id,day\n007,03/04/2026\n008,05/04/2026\n"


def test_without_a_terminal_a_question_names_its_column_and_option(site):
    new = ("task", "new", "t", "--from", site.write("a.csv", AMBIGUOUS))
    said = site.cli(*new, status=2).stderr
    assert "'day' holds dates" in said
    assert "--type 'day=date %d/%m/%Y'" in said
    assert "--table" in site.cli(*new, "--type", "day=text", "--table", "x", status=2).stderr
    assert not list(site.workspace.tasks.iterdir())
    assert site.json(*new, "--type", "day=date %d/%m/%Y") == {"task": "t", "file": "tasks/t.yaml", "change": 1}


def test_on_a_terminal_it_asks_prints_the_file_and_simulates(site):
    site.start()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\ny\n")
    command = site.command("task", "new", "t", "--from", site.write("a.csv", AMBIGUOUS))
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0, done.stderr
    for expected in ("007  03/04/2026", "format: '%m/%d/%Y'", "This was a simulation"):
        assert expected in done.stdout
