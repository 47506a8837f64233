"""A retailer's fleet: shop servers, head-office servers and cloud instances, in three sources."""

from collections import Counter
from dataclasses import dataclass, replace
from random import Random

from benchmarks.fleet import Listing

COUNTRIES = ["de", "fr", "nl", "pl", "es", "it"]
SHOP_ROLES = ["pos", "pos", "pos", "bo", "cctv", "scale"]
APPS = ["sap", "wms", "crm", "pim", "loyalty", "pricing", "edi", "hr", "bi", "webshop", "search", "checkout"]
TIERS = ["app", "db", "mq", "web", "batch", "cache"]
# As the asset register, the scanner and the monitor each write it.
SYSTEMS = [
    ("SUSE Linux Enterprise 15", "Linux 5.14", "sles"),
    ("Windows Server 2022", "Microsoft Windows Server 2022 Standard", "windows"),
    ("Ubuntu 24.04 LTS", "Linux 6.8", "ubuntu"),
]


@dataclass(slots=True)
class Machine:
    name: str
    zone: str
    env: str
    system: int
    serial: str
    mac: bytes
    ip: str
    former: str | None


def fleet(size: int, seed: int) -> list[Listing]:
    """Each source lists three quarters of `size` machines."""
    rng = Random(seed)
    machines = _machines(size, rng)
    listings = [
        replace(source(machine, rng), truth=truth)
        for source in (_register, _scanner, _monitor)
        for truth, machine in enumerate(machines)
        if rng.random() < 0.75
    ]
    rng.shuffle(listings)
    return listings


def _machines(size: int, rng: Random) -> list[Machine]:
    series: Counter[str] = Counter()

    def next_name(zone: str) -> str:
        if zone == "shops":
            stem, digits = f"{rng.choice(COUNTRIES)}{rng.randrange(1, 120):04}-{rng.choice(SHOP_ROLES)}", 1
        elif zone == "hq":
            stem, digits = f"s{rng.choice('lw')}{rng.choice(APPS)}{rng.choice(TIERS)}", 2
        else:
            stem, digits = f"euw{rng.randint(1, 3)}-{rng.choice(APPS)}-{rng.choice(TIERS)}-", 3
        series[stem] += 1
        return f"{stem}{series[stem]:0{digits}}"

    machines: list[Machine] = []
    while len(machines) < size:
        zone, system = rng.choices(["shops", "hq", "cloud"], [4, 3, 3])[0], rng.randrange(len(SYSTEMS))
        name = next_name(zone)
        for env in ["prod", "test"] if zone != "shops" and rng.random() < 0.12 else ["prod"]:
            serial = f"i-{rng.getrandbits(68):017x}" if zone == "cloud" else f"CZ{rng.getrandbits(32):08X}"
            ip = "10." + ".".join(map(str, (len(machines) + 257).to_bytes(3)))
            former = next_name(zone) if rng.random() < 0.05 else None
            machines.append(Machine(name, zone, env, system, serial, rng.randbytes(6), ip, former))
    return machines[:size]


def _register(machine: Machine, rng: Random) -> Listing:
    """Kept by hand: capitals, slips of the finger, and the names that machines were bought under."""
    name = (machine.former or machine.name).upper()
    if rng.random() < 0.1:
        name = name.replace("-", rng.choice(["_", " ", ""]))
    if rng.random() < 0.02:
        at = rng.randrange(len(name) - 1)
        name = name[:at] + name[at + 1] + name[at] + name[at + 2 :]
    listing = Listing("register", name, attributes={"os": SYSTEMS[machine.system][0]})
    listing.attributes["serial_number"] = machine.serial if rng.random() < 0.65 else rng.choice(["", "n/a", "TBC"])
    if rng.random() < 0.8:
        listing.attributes["environment"] = {"prod": "Production", "test": "Test"}[machine.env]
    if rng.random() < 0.4:
        listing.attributes["ip"] = machine.ip if rng.random() < 0.85 else _any_address(rng)
    return listing


def _scanner(machine: Machine, rng: Random) -> Listing:
    """What reverse DNS says, or else the address. It sees a serial only where it can log in."""
    name = f"{machine.name}.{machine.zone if machine.env == 'prod' else 'test'}.retail.example"
    if rng.random() < 0.06:
        name = f"ip-{machine.ip.replace('.', '-')}.compute.internal" if machine.zone == "cloud" else machine.ip
    listing = Listing("scanner", name, attributes={"os": SYSTEMS[machine.system][1], "ip": machine.ip})
    if rng.random() < 0.5:
        listing.attributes["mac"] = machine.mac.hex("-").upper()
    if rng.random() < 0.3:
        listing.attributes["serial"] = machine.serial.lower()
    return listing


def _monitor(machine: Machine, rng: Random) -> Listing:
    """Short names. Shop servers are filed under a prefix, and test copies are often marked."""
    name = "store_" * (machine.zone == "shops") + machine.name
    if machine.env == "test":
        name += rng.choice(["-tst", "-t", ""])
    listing = Listing("monitor", name, attributes={"os": SYSTEMS[machine.system][2]})
    if rng.random() < 0.5:
        listing.strong["serial"] = machine.serial
    if rng.random() < 0.4:
        listing.attributes["mac"] = machine.mac.hex(":")
    if rng.random() < 0.6:
        listing.attributes["ip"] = machine.ip if rng.random() < 0.9 else "192.168.0.10"
    return listing


def _any_address(rng: Random) -> str:
    return f"10.0.{rng.randint(1, 39)}.{rng.randrange(256)}"
