import pytest

from tests.catalog.estate import Estate


@pytest.fixture
def estate(site):
    made = Estate(site)
    yield made
    made.check_whole()
