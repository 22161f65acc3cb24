"""Logs of any size: one job's life is recorded on a real master, then replayed under new ids."""

import itertools
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from harness.wait import until
from mesos import cluster as mesos
from mesos.framework import Task
from mesos.scenarios import BIG
from yarn import cluster as yarn
from yarn.application import Job
from yarn.config import Layout, Node

TIME, COPY, NAME = b"\x01", b"\x02", b"\x03"
"""Placeholders in a recording."""
JOB_NAME = "recorded-job"
DISTINCT_NAMES = 25
JOBS_AT_ONCE = 50
LINES_AT_ONCE = 8
BYTES_PER_SECOND = 100_000


@dataclass(frozen=True)
class Recording:
    start_up: bytes
    job: bytes
    stamp: Callable[[datetime], str]

    def write(self, path: Path, size: int) -> int:
        """Writes about `size` bytes that end at the present. Returns the number of lines."""
        start = time.time() - size / BYTES_PER_SECOND
        lines = written = 0
        with path.open("wb") as log:
            for piece in itertools.chain([self.start_up], self._interleaved()):
                moment = datetime.fromtimestamp(start + written / BYTES_PER_SECOND)
                written += log.write(piece.replace(TIME, self.stamp(moment).encode()))
                lines += piece.count(b"\n")
                if written >= size:
                    break
        return lines

    def _interleaved(self) -> Iterator[bytes]:
        lines = self.job.splitlines(keepends=True)
        starts = range(0, len(lines), LINES_AT_ONCE)
        pieces = [b"".join(lines[start : start + LINES_AT_ONCE]) for start in starts]
        copies = itertools.count(1)
        live: deque[Iterator[bytes]] = deque()
        while True:
            if len(live) < JOBS_AT_ONCE:
                live.append(_renumbered(pieces, next(copies)))
            if piece := next(job := live.popleft(), None):
                live.append(job)
                yield piece


def _renumbered(pieces: list[bytes], copy: int) -> Iterator[bytes]:
    number, name = b"%04d" % copy, b"batch-%c" % (ord("a") + copy % DISTINCT_NAMES)
    return (piece.replace(COPY, number).replace(NAME, name) for piece in pieces)


def record_mesos(directory: Path) -> Recording:
    """A batch of 40 short tasks on 20 agents, beside a service scheduler that declines."""
    with mesos.Cluster(directory, mesos.Layout((BIG,) * 20)) as cluster:
        service = cluster.register("marathon", refuse_seconds=0.25)
        service.wait_for("offers_declined")
        start = cluster.log.read_bytes().rindex(b"\n") + 1
        job = cluster.register(JOB_NAME, [Task(1, 1024, "sleep 2")] * 40, refuse_seconds=0.25)
        job.wait_for("task_finished", 40)
        job.tear_down()
        until("the job to go", lambda: f"Removed framework {job.id}" in cluster.log.read_text())
        log = cluster.log.read_bytes()
    master = job.id.rpartition("-")[0].encode()
    life = log[start : log.rindex(b"\n") + 1].replace(job.id.encode(), master + b"-" + COPY)
    life = life.replace(master + b"-O", master + b"-O" + COPY).replace(JOB_NAME.encode(), NAME)
    times = re.compile(rb"(?m)(?<=^[IWEF])\d{4} [\d:.]{15}")
    # The file's header dates it, so it would contradict the earlier times below it.
    start_up = log[:start].split(b"\n", 3)[3]
    return Recording(
        times.sub(TIME, start_up), times.sub(TIME, life), lambda at: f"{at:%m%d %H:%M:%S.%f}"
    )


def record_yarn(directory: Path) -> Recording:
    """An application of 24 workers. Three fail, and with each a spare is handed back."""
    with yarn.Cluster(directory, Layout((Node(32768, vcores=32),))) as cluster:
        until("start-up to end", lambda: "Transitioned to active" in cluster.log.read_text())
        start = cluster.log.read_bytes().rindex(b"\n") + 1
        application = cluster.submit(Job(JOB_NAME, workers=24, withdraws_late=True))
        application.wait_for(running=24)
        for failures in (1, 2, 3):
            application.fail_one_worker()
            application.wait_for(launched=24 + failures)
        cluster.kill(application.id)
        until("the summary", lambda: "ApplicationSummary" in cluster.log.read_text())
        log = cluster.log.read_bytes()
    own = application.id.removeprefix("application").encode()
    life = log[start : log.rindex(b"\n") + 1].replace(own, own.removesuffix(b"0001") + COPY)
    times = re.compile(rb"(?m)^\d{4}-\d\d-\d\d [\d:,]{12}")
    return Recording(
        times.sub(TIME, log[:start]),
        times.sub(TIME, life.replace(JOB_NAME.encode(), NAME)),
        lambda at: f"{at:%Y-%m-%d %H:%M:%S},{at.microsecond // 1000:03}",
    )
