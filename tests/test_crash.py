"""A quick sample of `python -m tests.crash`."""

import random

import pytest

from tests.crash import Scenario
from tests.crash_engine import Engines


@pytest.fixture(scope="module")
def engines():
    with Engines() as started:
        yield started


@pytest.mark.parametrize("name", ["metrics", "hierarchy", "chain"])
def test_one_more_run_after_a_kill_ends_where_an_unbroken_run_does(name, engines, tmp_path):
    """The chain has a step for each of the other patterns."""
    scenario, chance = Scenario(engines, tmp_path, name, rows=100), random.Random(name)
    assert scenario.kill_at_boundary(chance.randint(5, scenario.boundaries - 3)) == "during the run"
    assert any(scenario.kill_at_moment(chance.random() / 2**attempt) for attempt in range(10))
