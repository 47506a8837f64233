"""The fleet that the finder was tuned on: numbered servers in a CMDB, a monitoring tool and a network scanner."""

from collections import Counter
from dataclasses import dataclass, replace
from random import Random

from benchmarks.fleet import Listing

SITES = ["nyc", "lon", "fra", "sin", "syd", "chi"]
ROLES = [
    "web", "app", "db", "cache", "mail", "proxy", "batch", "queue", "search", "backup", "monitor", "gateway",
    "oracle", "kafka", "build", "files", "ldap", "report", "billing", "portal",
]  # fmt: skip
SYSTEMS = [
    ("RHEL 8", "Red Hat Enterprise Linux 8"),
    ("RHEL 9", "Red Hat Enterprise Linux 9"),
    ("Ubuntu 22.04", "ubuntu-22.04"),
    ("Windows 2019", "Windows Server 2019"),
    ("Windows 2022", "Windows Server 2022"),
]
# The last is one that etltui does not know.
FILLERS = ["N/A", "To Be Filled By O.E.M.", "0000000", "Chassis Serial Number"]


@dataclass(slots=True)
class Machine:
    site: str
    role: str
    number: int
    env: str
    system: int
    serial: str = ""
    mac: str = ""
    ip: str = ""
    former: tuple[str, str, int] | None = None


def fleet(size: int, seed: int) -> list[Listing]:
    """Each source lists three quarters of `size` machines, and tells its own apart by an id that no other has."""
    rng = Random(seed)
    machines = _machines(size, rng)
    listings = [
        replace(source(machine, machines, rng), truth=truth)
        for source in (_cmdb, _monitoring, _scanner)
        for truth, machine in enumerate(machines)
        if rng.random() < 0.75
    ]
    rng.shuffle(listings)
    for number, listing in enumerate(listings):
        listing.strong[f"{listing.task}_id"] = str(number)
    return listings


def _machines(size: int, rng: Random) -> list[Machine]:
    series: Counter[tuple[str, str]] = Counter()

    def next_name(site: str) -> tuple[str, str, int]:
        role = rng.choice(ROLES)
        series[site, role] += 1
        return site, role, series[site, role]

    machines: list[Machine] = []
    while len(machines) < size:
        site, role, number = next_name(rng.choice(SITES))
        # Siblings mostly run one OS, so it does little to tell them apart.
        system = ROLES.index(role) % len(SYSTEMS) if rng.random() < 0.8 else rng.randrange(len(SYSTEMS))
        machines.append(Machine(site, role, number, "prod", system))
        if rng.random() < 0.10:
            machines.append(Machine(site, role, number, "test", system))
    del machines[size:]
    for index, machine in enumerate(machines):
        machine.serial = f"CZ{rng.getrandbits(36):09X}"
        machine.mac = f"005056{index * 7919 % 2**24:06x}"
        machine.ip = f"10.{index >> 16}.{index >> 8 & 255}.{index & 255}"
        if index and rng.random() < 0.01:  # blades that report their chassis
            machine.serial = machines[index - 1].serial
        if rng.random() < 0.05:
            machine.former = next_name(machine.site)
    return machines


def _cmdb(machine: Machine, machines: list[Machine], rng: Random) -> Listing:
    """Kept by hand: short names, former names, typos and stale addresses."""
    site, role, number = machine.former or (machine.site, machine.role, machine.number)
    if rng.random() < 0.02:
        at = rng.randrange(len(role) - 1)
        role = rng.choice([role[:at] + role[at + 1 :], role[:at] + role[at + 1] + role[at] + role[at + 2 :]])
    listing = Listing("cmdb", f"{site}-{role}{number:03}".upper())
    listing.attributes = {"os": SYSTEMS[machine.system][0], "site": site}
    if (luck := rng.random()) < 0.7:
        listing.strong["serial"] = machine.serial if luck < 0.62 else rng.choice(FILLERS)
    if rng.random() < 0.5:
        listing.attributes["ip"] = _address(machine, machines, rng, stale=0.10)
    if rng.random() < 0.3:
        listing.attributes["mac"] = "-".join(_octets(machine)).upper()
    return listing


def _monitoring(machine: Machine, machines: list[Machine], rng: Random) -> Listing:
    """Agents: mostly full names, and a few that were never configured."""
    name = f"{machine.site}-{machine.role}{machine.number:02}"
    if (luck := rng.random()) < 0.01:
        name = "localhost"
    elif luck < 0.8:
        name += f".{machine.env}.example.com"
    listing = Listing("monitoring", name, attributes={"os": SYSTEMS[machine.system][1]})
    if rng.random() < 0.7:
        listing.attributes["ip"] = _address(machine, machines, rng, stale=0.02)
    if rng.random() < 0.5:
        listing.attributes["mac"] = ":".join(_octets(machine))
    if rng.random() < 0.3:
        listing.attributes["serial"] = machine.serial.lower()
    return listing


def _scanner(machine: Machine, machines: list[Machine], rng: Random) -> Listing:
    """No padding, sometimes a prefix or no site, and the address where it found no name."""
    name = f"{machine.site}_{machine.role}_{machine.number}"
    address = _address(machine, machines, rng, stale=0.03)
    if (luck := rng.random()) < 0.04:
        name = address
    elif luck < 0.14:
        name = f"vm-{name}"
    elif luck < 0.19:
        name = f"{machine.role}{machine.number}"
    listing = Listing("scanner", name, attributes={"site": machine.site.upper()})
    if rng.random() < 0.7:
        listing.attributes["ip"] = address
    if rng.random() < 0.6:
        listing.strong["mac"] = ".".join(machine.mac[at : at + 4] for at in (0, 4, 8))
    if rng.random() < 0.35:
        listing.attributes["serial_number"] = f"{machine.serial[:2]} {machine.serial[2:]}"
    if rng.random() < 0.6:
        listing.attributes["os"] = SYSTEMS[machine.system][0]
    return listing


def _address(machine: Machine, machines: list[Machine], rng: Random, stale: float) -> str:
    """A stale address is one that another machine has now."""
    return (rng.choice(machines) if rng.random() < stale else machine).ip


def _octets(machine: Machine) -> list[str]:
    return [machine.mac[at : at + 2] for at in range(0, 12, 2)]
