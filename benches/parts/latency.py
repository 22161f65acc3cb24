"""From a line being written to its count being served, with the default interval."""

import random
import time
from collections.abc import Iterator
from datetime import datetime

from figure import Figure, p99
from trial import Trial

SAMPLES = 500
GIVE_UP_SECONDS = 30
MASTER = "bd87aae8-05bd-440a-9b5c-694640522748"


def _offer_line(number: int) -> str:
    prefix = f"I{datetime.now():%m%d %H:%M:%S.%f} 23055 master.cpp:9579]"
    return f"{prefix} Sending offers [ {MASTER}-O{number} ] to framework {MASTER}-0000 (batch)\n"


def measure(trial: Trial) -> Iterator[Figure]:
    path = trial.directory / "mesos-master.INFO"
    log = trial.enter_context(path.open("w", buffering=1))
    agent = trial.start_agent(f"--mesos-log={path}")
    agent.wait_for_sources()
    pauses = random.Random(0)
    milliseconds = []
    for number in range(1, trial.scaled(SAMPLES) + 1):
        # Out of step with any timer in the agent.
        time.sleep(pauses.uniform(0, 0.1))
        written = time.monotonic()
        log.write(_offer_line(number))
        while agent.metric("mesos_offers_sent_total") != number:
            assert time.monotonic() - written < GIVE_UP_SECONDS, f"line {number} was never counted"
            time.sleep(0.001)
        milliseconds.append((time.monotonic() - written) * 1000)
    work = f"{len(milliseconds)} lines, one at a time"
    yield Figure(work, "written to visible, p99", p99(milliseconds), "ms", under=250)
