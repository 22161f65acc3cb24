"""CPU time and peak memory, as the kernel counts them."""

import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    peak_mib: float


def usage_so_far(pid: int) -> Usage:
    # What clock_getcpuclockid(3) returns. It counts nanoseconds, where /proc counts ticks.
    cpu_clock = (~pid << 3) | 2
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Usage(time.clock_gettime(cpu_clock), int(peak_kib) / 1024)


def run_measured(*command: str | Path, exit_codes: Container[int] = (0,)) -> tuple[str, Usage]:
    """Returns the command's output and its cost."""
    # A child of this process would inherit its peak, so GNU time stands between the two.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed: list[str | Path] = ["time", "--quiet", "--format=%M", f"--output={peak.name}"]
        before = _children_cpu_seconds()
        done = subprocess.run([*timed, *command], capture_output=True, text=True, check=False)
        usage = Usage(_children_cpu_seconds() - before, int(peak.read()) / 1024)
    if done.returncode not in exit_codes:
        raise RuntimeError(f"{command[0]} exited {done.returncode}: {done.stderr}")
    return done.stdout, usage


def _children_cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime
