"""Posts generated bodies of the largest size to every route, and prints the dearest of each.

Usage, on Linux from the top of the checkout: costs.py [BODIES_A_ROUTE [MODEL]]
"""

import sys
import tempfile
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from random import Random

from tests.service.cluster import Cluster
from tests.service.costs import MIB, ROUTES, Case, Meter, cases

NAMED = {
    "one word": Case("/v1/rewrite", "message", "a"),
    "spaces": Case("/v1/rewrite", "message", " "),
    "one word in a job": Case("/v1/jobs", "transcript", "a"),
    "two million words to save": Case("/playground/save", "transcript", "a "),
}


def main(meter: Meter, bodies: int) -> None:
    faults = 0
    for name, case in NAMED.items():
        cost = meter.cost(case)
        print(f"{name}: {cost.memory / MIB:.0f} MiB, {cost.seconds:.2f} processor seconds")
    for route in ROUTES:
        costs = {case: meter.cost(case) for case in islice(cases(Random(0), route), bodies)}
        for unit, share in {
            "times its size in memory": lambda cost: cost.memory / cost.sent,
            "processor seconds a MiB": lambda cost: cost.seconds * MIB / cost.sent,
        }.items():
            most, case = max((share(cost), case) for case, cost in costs.items())
            print(
                f"{route}: {most:.2f} {unit}, for {case.piece[:12]!r} as {case.place}", flush=True
            )
        for case, cost in costs.items():
            if not cost.is_allowed():
                faults += 1
                print("past the stated bound:", case, cost)
    sys.exit(bool(faults))


if __name__ == "__main__":
    bodies, model = [*sys.argv[1:], *("10", "small")[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        main(Meter(Cluster(Path(name), stack), model), int(bodies))
