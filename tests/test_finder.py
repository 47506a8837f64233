"""What the duplicate finder suggests, and what it does not."""

import pytest

from benchmarks.fleet import Listing, warehouse
from etltui.catalog.duplicates import Group, find_groups


def groups(*listings: Listing) -> list[Group]:
    return find_groups(warehouse(listings))


def members(*listings: Listing) -> list[list[int]]:
    return sorted(group.entities for group in groups(*listings))


def named(*names: str, type: str = "system") -> list[Listing]:
    """Each name from a task of its own."""
    return [Listing(f"task{n}", name, type=type) for n, name in enumerate(names)]


def test_an_empty_catalog_has_no_duplicates() -> None:
    assert groups() == []


def test_spellings_of_one_host_in_three_catalogs_are_one_group() -> None:
    (group,) = groups(*named("WEB01", "web01.prod.example.com", "web_1"))
    assert group.entities == [1, 2, 3]
    assert group.confidence >= 0.95
    assert [reason[:20] for reason in group.reasons] == ["names differ only in"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("CORP\\WEB01$", "web01"),
        ("web01-prod", "web01.prd.example.com"),
        ("vm-web01", "web01"),
        ("Zürich-01", "zurich1"),
        ("ACCOUNTINGSERVE", "accountingserver01"),
        ("webserver01", "websever01"),
    ],
)
def test_host_names_written_differently_are_suggested(one: str, other: str) -> None:
    assert members(*named(one, other)) == [[1, 2]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("web01", "web02"),
        ("web1-1", "web11"),
        ("db1.prod", "db1.test"),
        ("db1-prod", "db1.dev.example.com"),
        ("db1.ny.example.com", "db1.ldn.example.com"),
        ("ny-web01", "ldn-web01"),
        ("mailrelaya", "mailrelayb"),
        ("localhost", "localhost.localdomain"),
    ],
)
def test_siblings_and_namesakes_elsewhere_are_not_suggested(one: str, other: str) -> None:
    assert groups(*named(one, other)) == []


@pytest.mark.parametrize(
    ("one", "other", "suggested"),
    [
        ("Order Management", "order-managment", True),
        ("Billing & Invoicing", "billing and invoicing", True),
        ("Portal, Customer", "Customer Portal", True),
        ("受注管理", "受注管理", True),
        ("Sales Portal EU", "Sales Portal US", False),
        ("Import Orders", "Export Orders", False),
        ("C++ Builds", "C# Builds", False),
        ("Billing", "Billing Test", False),
    ],
)
def test_business_drivers_are_compared_by_their_words(one: str, other: str, suggested: bool) -> None:
    assert bool(groups(*named(one, other, type="business_driver"))) == suggested


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"serial": "CZ-1234"}, {"serial_number": "cz1234"}),
        ({"mac": "00:50:56:0A:BB:CC"}, {"nic": "0050.560a.bbcc"}),
        ({"mac": "0:50:56:a:bb:cc"}, {"mac_address": "0050560ABBCC"}),
        ({"mac": "00-50-56-0a-bb-cc"}, {"macs": "00:50:56:00:00:01, 00:50:56:0a:bb:cc"}),
        ({"uuid": "421a2b3c-4d5e-6f70-8192-a3b4c5d6e7f8"}, {"bios_uuid": "{3C2B1A42-5E4D-706F-8192-A3B4C5D6E7F8}"}),
        (
            {"uuid": "421a2b3c-4d5e-6f70-8192-a3b4c5d6e7f8"},
            {"serial": "VMware-42 1a 2b 3c 4d 5e 6f 70-81 92 a3 b4 c5 d6 e7 f8"},
        ),
    ],
)
def test_one_identifier_in_two_spellings_joins_different_names(one: dict[str, str], other: dict[str, str]) -> None:
    (group,) = groups(Listing("cmdb", "alpha", strong=one), Listing("scanner", "omega", attributes=other))
    assert group.confidence >= 0.95
    assert group.reasons[0].endswith("(cmdb, scanner)")


@pytest.mark.parametrize(("name", "ip"), [("10.0.0.7", "010.000.000.007/24"), ("2001:db8::7", "2001:0DB8:0:0:0:0:0:7")])
def test_a_host_known_only_by_its_address_is_suggested_but_not_sure(name: str, ip: str) -> None:
    (group,) = groups(Listing("scanner", name), Listing("cmdb", "alpha", attributes={"ip": ip}))
    assert group.confidence < 0.95


@pytest.mark.parametrize(
    "fields", [{"serial": "N/A"}, {"serial": "0000000"}, {"os": "Linux"}, {"ip": "10.0.0.7"}, {"ip": "127.0.0.1"}]
)
def test_a_filler_an_os_or_an_address_alone_suggests_nothing(fields: dict[str, str]) -> None:
    assert groups(Listing("a", "alpha", attributes=fields), Listing("b", "omega", attributes=fields)) == []


def test_one_name_with_different_serials_is_not_suggested() -> None:
    assert groups(Listing("a", "web01", {"serial": "A1"}), Listing("b", "web01", {"serial": "B2"})) == []


def test_a_serial_that_many_hosts_report_neither_joins_nor_parts() -> None:
    crowd = [Listing("a", f"web{n}", attributes={"serial": "Chassis Serial"}) for n in range(1, 20)]
    others = [Listing("b", "web1", {"serial": "CZ1"}), Listing("b", "mail", attributes={"serial": "Chassis Serial"})]
    assert members(*crowd, *others) == [[1, 20]]


def test_thousands_of_namesakes_suggest_nothing() -> None:
    assert groups(*(Listing(f"t{n % 2}", "appliance", attributes={"os": "Linux"}) for n in range(5000))) == []


def test_a_source_that_lists_both_counts_against() -> None:
    (group,) = groups(Listing("cmdb", "web01"), Listing("cmdb", "web01.example.com"))
    assert group.confidence < 0.95
    assert "against: cmdb lists both" in group.reasons


def test_entities_of_different_types_never_pair() -> None:
    assert groups(Listing("a", "billing"), Listing("b", "billing", type="business_driver")) == []


@pytest.mark.parametrize(
    "ends",
    [
        (Listing("a", "web01", {"serial": "A1"}), Listing("c", "web01", {"serial": "C3"})),
        (Listing("a", "web01.prod"), Listing("c", "web01.test")),
    ],
)
def test_an_entity_like_two_that_conflict_joins_one_and_is_not_sure(ends: tuple[Listing, Listing]) -> None:
    (group,) = groups(ends[0], Listing("b", "web01"), ends[1])
    assert len(group.entities) == 2
    assert group.confidence < 0.95


def test_names_alone_are_not_sure_between_sources_whose_namesakes_have_different_serials() -> None:
    listings = [
        Listing(site, f"web{n}", {"serial": f"{site}{n}"} if n else {}) for site in ("ny", "ldn") for n in range(9)
    ]
    assert all(group.confidence < 0.95 for group in groups(*listings))


def test_a_group_is_as_sure_as_its_weakest_link_and_the_surest_comes_first() -> None:
    weak, sure = sorted(groups(*named("web01", "WEB01", "vm-web01", "db01", "DB01")), key=lambda g: g.entities)
    assert (weak.entities, sure.entities) == ([1, 2, 3], [4, 5])
    assert weak.confidence < 0.95 <= sure.confidence
    assert groups(*named("web01", "WEB01", "vm-web01", "db01", "DB01")) == [sure, weak]


def test_two_sources_may_each_have_their_own_domain_for_the_same_hosts() -> None:
    listings = [Listing(task, f"web{n}.{task}.example.com") for task in ("ad", "mgmt") for n in range(30)]
    found = groups(*listings)
    assert [group.entities for group in found] == [[n, n + 30] for n in range(1, 31)]
    assert all(group.confidence < 0.95 for group in found)
