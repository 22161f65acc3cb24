"""Large logs through `run --from-start` and `explain`, beside mtail and ripgrep."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from figure import Figure
from harness.agent import SAMPLE
from harness.wait import until
from inputs.logs import Recording, record_mesos, record_yarn
from trial import PATIENCE_SECONDS, Trial, explain
from usage import Usage, run_measured, usage_so_far

PEERS = Path(__file__).resolve().parent.parent / "peers"
MEGABYTES = (100, 1000)
# In a shorter log no job gets as far as every kind of event.
LEAST_MEGABYTES = 10
MESOS_LITERALS = ("Sending offers", "Processing DECLINE", "Processing ACCEPT", "Launching task")
YARN_LITERALS = (" to ALLOCATED", "ACQUIRED to RELEASED")


def mesos(trial: Trial) -> Iterator[Figure]:
    return _compare(trial, "Mesos", record_mesos(trial.directory / "master"), MESOS_LITERALS)


def yarn(trial: Trial) -> Iterator[Figure]:
    return _compare(trial, "YARN", record_yarn(trial.directory / "cluster"), YARN_LITERALS)


def _compare(
    trial: Trial, title: str, recording: Recording, literals: Sequence[str]
) -> Iterator[Figure]:
    system = title.lower()
    log = trial.directory / f"{system}.log"
    program = PEERS / f"{system}.mtail"
    counters = re.findall(r"(?m)^counter (\w+)", program.read_text())
    for megabytes in sorted({max(LEAST_MEGABYTES, trial.scaled(size)) for size in MEGABYTES}):
        work = f"{title} log, {megabytes:,} MB"
        lines = recording.write(log, megabytes * 10**6)
        matches, ripgrep = run_measured("rg", "-c", "-F", *(f"-e{text}" for text in literals), log)
        page, mtail = _mtail(program, log)
        expected = _totals(page, counters)
        assert all(expected[name] for name in counters), f"mtail counted {expected}"
        yield Figure(work, f"lines that are counted, of {lines:,}", 100 * int(matches) / lines, "%")
        yield Figure(work, "mtail: CPU", mtail.cpu_seconds, "s")
        yield Figure(work, "ripgrep: CPU", ripgrep.cpu_seconds, "s")
        ours = {"run": _follow(trial, system, log, lines), "explain": explain(log, "metrics")}
        for command, (page, usage) in ours.items():
            counted = _totals(page, counters)
            assert counted == expected, f"{command} counted {counted}, and mtail {expected}"
            cpu = usage.cpu_seconds
            yield Figure(work, f"`{command}`: CPU, with counts equal to mtail's", cpu, "s")
            yield Figure(
                work, f"mtail's CPU over `{command}`'s", mtail.cpu_seconds / cpu, at_least=30
            )
            yield Figure(
                work, f"`{command}`'s CPU over ripgrep's (aim: 2)", cpu / ripgrep.cpu_seconds
            )
            yield Figure(work, f"`{command}`: peak memory", usage.peak_mib, "MiB", under=32)


def _mtail(program: Path, log: Path) -> tuple[str, Usage]:
    flags = ["-one_shot", "-one_shot_format=prometheus", "-address=127.0.0.1", "-port=0"]
    return run_measured("mtail", *flags, f"-log_dir={log.parent}", "-progs", program, "-logs", log)


def _follow(trial: Trial, system: str, log: Path, lines: int) -> tuple[str, Usage]:
    agent = trial.start_agent("--from-start", f"--{system}-log={log}")
    until("the last line", lambda: agent.metric("log_lines_total") == lines, PATIENCE_SECONDS)
    result = agent.exposition(), usage_so_far(agent.process.pid)
    agent.process.kill()
    return result


def _totals(page: str, names: Sequence[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for family, _, value in SAMPLE.findall(page):
        if (name := family.removeprefix("schedwatch_")) in names:
            totals[name] += int(float(value))
    return totals
