"""Whether schedwatch's finding says what the scheduler did."""

from pathlib import Path

from harness.agent import explain
from harness.web import Json
from kubernetes.differential.answers import Answer
from kubernetes.differential.case import JOB, Case

FITS = "Fits now on"
PREEMPTS = "It can preempt"
REFUSALS = {
    "no_usable_nodes",
    "volume",
    "placement",
    "resource_absent",
    "request_too_large",
    "fragmented",
    "cluster_full",
}


def finding_in(dump: Path) -> Json:
    """The one finding about the job, or None if there is not exactly one."""
    findings = [each for each in explain(dump)["findings"] if each["job"]["name"] == JOB]
    return findings[0] if len(findings) == 1 else None


def outcome(case: Case, answer: Answer) -> str:
    job = "gang" if len(case.members) > 1 else "pod"
    if answer.refusal:
        return "pod is refused by a LimitRange"
    if answer.placed == len(case.members):
        return f"{job} binds"
    if answer.placed:
        return "gang binds in part"
    return f"{job} {'preempts' if answer.preempts else 'is refused'}"


def disagreement(case: Case, answer: Answer, finding: Json) -> str | None:
    if finding is None:
        return f"{outcome(case, answer)}, and the job has no finding of its own"
    if problem := _problem(case, answer, finding):
        said = f"{finding['state']} {finding['cause']}, fits {finding['fits']}"
        did = f"{outcome(case, answer)}, {answer.placed} of {len(case.members)}"
        return f"{problem}: {did}; we say {said}: {finding['summary']}"
    return None


def _problem(case: Case, answer: Answer, finding: Json) -> str | None:
    size = len(case.members)
    if answer.refusal:
        return None if finding["cause"] == "quota" and not finding["fits"] else "wrong cause"
    evidence = " ".join(each["text"] for each in finding["evidence"])
    starts = answer.placed == size
    # That a gang's next member preempts does not show that the whole gang could.
    preemption_is_known = size == 1 or not answer.preempts
    will_start = starts or answer.starts_when_emptied or (answer.preempts and size == 1)
    checks = {
        "wrong count": finding["fits"] == answer.placed,
        "wrong cause": finding["cause"] in ({"unknown"} if starts else REFUSALS),
        "wrong about fitting": (FITS in evidence) == starts,
        "wrong about preemption": (PREEMPTS in evidence) == answer.preempts
        or not preemption_is_known,
        "not impossible": not (will_start and finding["state"] == "impossible"),
        "wrong workers": size == 1
        or finding["workers"] == {"running": 0, "wanted": size, "minimum": size},
    }
    return next((name for name, holds in checks.items() if not holds), None)
