"""Runs the benchmark's parts. Exits 1 if a figure misses its target."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from figure import HEADER, Figure
from parts import at_scale, idle, latency, logs, real_api_server, shapes
from trial import Trial

PARTS: dict[str, Callable[[Trial], Iterator[Figure]]] = {
    "mesos-log": logs.mesos,
    "yarn-log": logs.yarn,
    "latency": latency.measure,
    "idle": idle.measure,
    "mesos": at_scale.mesos,
    "yarn": at_scale.yarn,
    "kubernetes": at_scale.kubernetes,
    "real-api-server": real_api_server.measure,
    **{name: partial(shapes.measure, shape) for name, shape in shapes.SHAPES.items()},
}


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else os.uname().machine}, {memory:.0f} GiB"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parts_help = f"default: {' '.join(PARTS)}; `shapes` stands for the last {len(shapes.SHAPES)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts_help)
    parser.add_argument("--scale", type=float, default=1, help="shrink the inputs, for a trial run")
    save_help = "measure nothing, but write each shape's input for `explain` under DIR"
    parser.add_argument("--save", type=Path, metavar="DIR", help=save_help)
    arguments = parser.parse_args()

    choices = shapes.SHAPES if arguments.save else PARTS
    groups = [shapes.SHAPES if name == "shapes" else [name] for name in arguments.parts]
    arguments.parts = [name for group in groups for name in group] or list(choices)
    if unknown := set(arguments.parts) - set(choices):
        parser.error(f"no such part: {', '.join(unknown)}; choose from {', '.join(choices)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.save:
        for name in arguments.parts:
            print(shapes.save(shapes.SHAPES[name], arguments.save / name, arguments.scale))
        return 0

    print(f"{hardware()}; inputs at scale {arguments.scale:g}\n\n{HEADER}", flush=True)
    missed = False
    for name in arguments.parts:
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
