"""A fleet with other habits: pet names, run-together codes and service names, in four other sources."""

from collections import Counter
from dataclasses import dataclass, replace
from random import Random
from uuid import UUID

from benchmarks.fleet import Listing

SYLLABLES = [
    "al", "be", "cor", "da", "el", "fa", "gan", "hel", "io", "ju", "ka", "lor", "mi", "nor", "os", "per", "qui", "ra",
    "sol", "tha", "ur", "ve", "wyn", "xe", "yor", "zan",
]  # fmt: skip
TEAMS = ["finance", "library", "physics", "registry", "housing", "alumni", "medical", "estates", "sports", "press"]
SERVICES = [
    "payments", "booking", "archive", "identity", "timetable", "printing", "storage", "surveys", "exams", "intranet",
    "analytics", "helpdesk",
]  # fmt: skip
CODES = ["sql", "iis", "dc", "fs", "rds", "esx", "lnx", "hpc"]
SYSTEMS = [
    ("debian12_64Guest", "Debian 12"),
    ("sles15_64Guest", "SLES 15"),
    ("windows2019srv_64Guest", "Windows Server 2019"),
]


@dataclass(slots=True)
class Machine:
    name: str
    team: str
    env: str
    system: int
    uuid: UUID
    mac: str
    address: int
    former: str | None = None


def fleet(size: int, seed: int) -> list[Listing]:
    """Three sources list three quarters of `size` machines each, and a backup tool lists a third."""
    rng = Random(seed)
    machines = _machines(size, rng)
    listings = [
        replace(source(machine, size, rng), truth=truth)
        for source, coverage in ((_vcenter, 0.75), (_directory, 0.75), (_agents, 0.75), (_backup, 0.33))
        for truth, machine in enumerate(machines)
        if rng.random() < coverage
    ]
    rng.shuffle(listings)
    for number, listing in enumerate(listings):
        listing.strong[f"{listing.task}_ref"] = f"ref-{number}"
    return listings


def _machines(size: int, rng: Random) -> list[Machine]:
    series: Counter[str] = Counter()

    def next_name(team: str) -> str:
        if (habit := rng.random()) < 0.25:
            while series[pet := "".join(rng.choices(SYLLABLES, k=rng.choice([2, 3, 3, 4])))]:
                pass
            series[pet] += 1
            return pet
        stem = f"uk{team[:3]}{rng.choice(CODES)}" if habit < 0.65 else f"{team}-{rng.choice(SERVICES)}"
        series[stem] += 1
        if habit < 0.65:
            return f"{stem}{series[stem]:03}"
        cluster, node = divmod(series[stem] - 1, 3)
        return f"{stem}-{cluster + 1}{'abc'[node]}"

    machines: list[Machine] = []
    while len(machines) < size:
        team, system = rng.choice(TEAMS), rng.randrange(len(SYSTEMS))
        name = next_name(team)
        for env in ["live", "uat"] if rng.random() < 0.08 else ["live"]:
            uuid = UUID(int=rng.getrandbits(128))
            if machines and rng.random() < 0.005:  # a clone that kept its template's UUID
                uuid = rng.choice(machines).uuid
            former = next_name(team) if rng.random() < 0.04 else None
            machines.append(Machine(name, team, env, system, uuid, rng.randbytes(6).hex(), len(machines), former))
    return machines[:size]


def _vcenter(machine: Machine, size: int, rng: Random) -> Listing:
    """Display names, with remarks."""
    name = machine.former or machine.name
    if machine.env == "uat":
        name += rng.choice(["-UAT", " (uat)", ""])
    elif rng.random() < 0.12:
        name += rng.choice([f" ({machine.team})", "_new", "_restored", " - do not delete"])
    listing = Listing("vcenter", name, attributes={"os": SYSTEMS[machine.system][0], "owner": machine.team})
    if rng.random() < 0.7:
        listing.strong["uuid"] = str(machine.uuid)
    if rng.random() < 0.5:
        macs = [machine.mac, *(rng.randbytes(6).hex() for _ in range(rng.randrange(2)))]
        listing.attributes["macs"] = ", ".join(bytes.fromhex(mac).hex(":") for mac in macs)
    if rng.random() < 0.5:
        listing.attributes["guest_address"] = f"2001:db8::{_lease(machine, size, rng) + 1:x}"
    return listing


def _directory(machine: Machine, size: int, rng: Random) -> Listing:
    """Computer accounts, cut at 15 characters, or else their DNS names."""
    if rng.random() < 0.5:
        name = f"CAMPUS\\{machine.name[:15].upper()}$"
    else:
        name = f"{machine.name}.{'ad' if machine.env == 'live' else 'uat.ad'}.campus.ac.uk"
    listing = Listing("directory", name, attributes={"os": SYSTEMS[machine.system][1]})
    listing.attributes["last_logon"] = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    if rng.random() < 0.6:
        listing.attributes["owner"] = (machine.team if rng.random() < 0.9 else rng.choice(TEAMS)).title()
    if rng.random() < 0.4:
        listing.attributes["address"] = f"2001:0db8:0:0:0:0:0:{_lease(machine, size, rng) + 1:04x}"
    return listing


def _agents(machine: Machine, size: int, rng: Random) -> Listing:
    """Another DNS domain than the directory's, and firmware's idea of the UUID."""
    name = machine.name + rng.choice(["", ".campus.internal", f".{machine.team}.campus.ac.uk"])
    listing = Listing("agents", name, attributes={"os": SYSTEMS[machine.system][1]})
    if (luck := rng.random()) < 0.5:
        swapped = UUID(bytes=machine.uuid.bytes_le)
        listing.attributes["uuid"] = str(swapped).upper() if luck < 0.46 else "03000200-0400-0500-0006-000700080009"
    if rng.random() < 0.5:
        listing.attributes["mac_address"] = machine.mac.upper()
    if rng.random() < 0.6:
        listing.attributes["address"] = f"2001:db8::{_lease(machine, size, rng) + 1:x}/64"
    if rng.random() < 0.5:
        listing.attributes["environment"] = machine.env
    return listing


def _backup(machine: Machine, size: int, rng: Random) -> Listing:
    """Names typed by hand, with the suffix of the backup network, and little else."""
    name = machine.name.replace("-", rng.choice("-_ "))
    if rng.random() < 0.04:
        at = rng.randrange(len(name))
        name = name[:at] + name[at] + name[at:]
    listing = Listing("backup", name + rng.choice(["", "-bkp"]))
    if rng.random() < 0.3:
        listing.attributes["uuid"] = machine.uuid.hex
    return listing


def _lease(machine: Machine, size: int, rng: Random) -> int:
    return rng.randrange(size) if rng.random() < 0.08 else machine.address
