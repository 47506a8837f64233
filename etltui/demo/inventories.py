"""Three made-up inventories of one fleet, which disagree in the ways that real ones do."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

_ROLES = {"web": 48, "app": 60, "db": 24, "cache": 16, "queue": 12, "batch": 30, "proxy": 10, "build": 20, "mail": 6}
_SYSTEMS = ("Debian 12", "Debian 13", "RHEL 9", "Windows Server 2022")


@dataclass(frozen=True)
class _Host:
    role: str
    number: int
    stage: str
    serial: str
    mac: str
    ip: str
    os: str


def _fleet(chance: random.Random) -> Iterator[_Host]:
    for subnet, (role, size) in enumerate(_ROLES.items()):
        # The test stage repeats the first numbers of production.
        for stage, numbers in (("prod", size), ("test", size // 5)):
            for number in range(1, numbers + 1):
                serial = "".join(chance.choices("ABCDEFGHJKLMNPRSTUVWXYZ0123456789", k=9))
                mac = "02" + chance.randbytes(5).hex()
                ip = f"10.{20 if stage == 'prod' else 90}.{subnet}.{number + 10}"
                yield _Host(role, number, stage, serial, mac, ip, chance.choice(_SYSTEMS))


def inventories() -> Iterator[tuple[str, str]]:
    chance = random.Random(2)
    cmdb, scan, hypervisor = ["hostname,serial,ip,os"], ["fqdn,mac,ip,os"], ["vm,serial,mac,cpus"]

    def often(share: float, value: str, otherwise: str = "") -> str:
        return value if chance.random() < share else otherwise

    for n, host in enumerate(_fleet(chance)):
        short, test = f"{host.role}{host.number:02}", host.stage == "test"
        pairs = [host.mac[at : at + 2] for at in range(0, 12, 2)]
        if chance.random() < 0.8:
            name = often(0.96, short.upper() + "-TEST" * test, f"OLD-SRV{n:03}")
            serial = often(0.75, host.serial, chance.choice(["", "N/A", "To Be Filled By O.E.M."]))
            cmdb.append(f"{name},{serial},{often(0.8, host.ip)},{often(0.85, host.os, _SYSTEMS[0])}")
        if chance.random() < 0.8:
            scan.append(
                f"{short}.{host.stage}.example.com,{often(0.8, ':'.join(pairs))},{host.ip},{often(0.7, host.os)}"
            )
        if chance.random() < 0.6:
            name = f"{host.role}_{host.number}" + "_test" * test
            mac = often(0.85, "-".join(pairs).upper())
            hypervisor.append(f"{name},{often(0.6, host.serial.lower())},{mac},{chance.choice([2, 4, 8, 16])}")
    for name, lines in (("cmdb", cmdb), ("scan", scan), ("hypervisor", hypervisor)):
        yield f"inbox/inventory/{name}.csv", "\n".join([*lines, ""])
