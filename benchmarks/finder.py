"""Measures the duplicate finder on generated, labelled fleets: `python -m benchmarks.finder`."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import combinations
from time import perf_counter

from benchmarks import fleet_campus, fleet_datacenter, fleet_retail
from benchmarks.fleet import Listing, warehouse
from etltui.catalog.duplicates import Group, find_groups, find_pairs

FLEETS: dict[str, Callable[[int, int], list[Listing]]] = {
    "datacenter": fleet_datacenter.fleet,
    "campus": fleet_campus.fleet,
    "retail": fleet_retail.fleet,
}


def accuracy(groups: Iterable[Group], listings: list[Listing]) -> tuple[float, float]:
    """Precision and recall, over every two entities that share a group."""
    found = [
        listings[a - 1].truth == listings[b - 1].truth for group in groups for a, b in combinations(group.entities, 2)
    ]
    wanted = sum(n * (n - 1) // 2 for n in Counter(listing.truth for listing in listings).values())
    return sum(found) / max(len(found), 1), sum(found) / wanted


def measure(title: str, listings: list[Listing]) -> None:
    db = warehouse(listings)
    started = perf_counter()
    groups = find_groups(db)
    seconds = perf_counter() - started
    db.close()
    precision, recall = accuracy(groups, listings)
    sure_precision, sure_recall = accuracy((group for group in groups if group.confidence >= 0.95), listings)
    print(
        f"{title}: {len(listings):,} entities, precision {precision:.4f}, recall {recall:.4f}, "
        f"F1 {2 * precision * recall / (precision + recall):.4f}; "
        f"at 0.95 precision {sure_precision:.4f}, recall {sure_recall:.4f}; {seconds:.2f} s"
    )


def measure_focus(title: str, listings: list[Listing], new: int) -> None:
    """What a run pays to look for the twins of the `new` entities that it created."""
    db = warehouse(listings)
    times = []
    for _ in range(5):
        started = perf_counter()
        find_pairs(db, f"SELECT id FROM state.entities WHERE id > {len(listings) - new}")
        times.append(perf_counter() - started)
    db.close()
    print(f"{title}: {new:,} new of {len(listings):,} entities, median of 5 calls {sorted(times)[2]:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="leave out the 200,000 entities")
    options = parser.parse_args()
    for name, fleet in FLEETS.items():
        measure(name, fleet(10_000, options.seed))
    measure_focus("small catalog", fleet_datacenter.fleet(200, options.seed), 50)
    measure_focus("first load", [Listing("agents", f"host{n:05}") for n in range(1, 10_001)], 10_000)
    measure_focus("large catalog", fleet_datacenter.fleet(10_000, options.seed), 10)
    if not options.quick:
        huge = fleet_datacenter.fleet(89_000, options.seed)
        measure("datacenter", huge)
        measure_focus("huge catalog", huge, 10)


if __name__ == "__main__":
    main()
