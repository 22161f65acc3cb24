"""Runs the benchmark's parts. Exits 1 if a figure misses its target."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from figure import HEADER
from parts import at_scale, idle, latency, logs, real_api_server
from trial import Trial

PARTS = {
    "mesos-log": logs.mesos,
    "yarn-log": logs.yarn,
    "latency": latency.measure,
    "idle": idle.measure,
    "mesos": at_scale.mesos,
    "yarn": at_scale.yarn,
    "kubernetes": at_scale.kubernetes,
    "real-api-server": real_api_server.measure,
}


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else os.uname().machine}, {memory:.0f} GiB"


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="shrink the inputs, for a trial run")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")

    print(f"{hardware()}; inputs at scale {arguments.scale:g}\n\n{HEADER}", flush=True)
    missed = False
    for name in arguments.parts or PARTS:
        with (
            tempfile.TemporaryDirectory(prefix="schedwatch-bench-") as directory,
            Trial(Path(directory), arguments.scale) as trial,
        ):
            for figure in PARTS[name](trial):
                print(figure.row(), flush=True)
                missed |= figure.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
