"""Applies each fix of a finding to the real cluster, and sees whether the job then starts."""

import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness.wait import until
from harness.web import Json
from kubernetes.api import NODES
from kubernetes.commands import run_command
from kubernetes.differential import new_nodes
from kubernetes.differential.answers import Answer
from kubernetes.differential.case import Case
from kubernetes.differential.settings import Units, as_typed, in_units, lowered, overhead_of
from kubernetes.differential.stage import Stage, path_of
from kubernetes.differential.verdict import REFUSALS

RESTORE = re.compile(r"Repair (.*), or put them back in service")
NODE_NAME = re.compile(r"node-\d+")


class Trial:
    """Every attempt starts from the case as it was."""

    def __init__(
        self, stage: Stage, case: Case, answer: Answer, finding: Json, counts: Counter[str]
    ) -> None:
        # A job that could preempt anyway would start under any fix.
        self._may_preempt = not answer.preempts
        self._stage = stage
        self._case = case
        self._finding = finding
        self._counts = counts

    def problems(self) -> Iterator[str]:
        fixes = self._finding["fixes"]
        if self._finding["cause"] in REFUSALS and not any(fix["lower_to"] for fix in fixes):
            overhead = overhead_of(self._case.members[0])
            if self._binds_at({name: overhead.get(name, 0) + 1 for name in ("cpu", "memory")}):
                yield "a smaller pod binds, and no fix says so"
        for fix in fixes:
            try:
                problem = self._check_size(fix["lower_to"]) or self._apply(fix)
            except (AssertionError, RuntimeError) as error:
                problem = str(error).strip()
            if problem:
                typed = fix.get("command") or fix["setting"] or "advice"
                yield f"{problem}; the fix was [{typed}] {fix['text']}"

    def _check_size(self, lower_to: Json) -> str | None:
        if not lower_to:
            return None
        self._counts["lower_to: binds, and one unit more does not"] += 1
        largest, overhead = in_units(lower_to), overhead_of(self._case.members[0])
        if any(amount < overhead.get(name, 0) for name, amount in largest.items()):
            return f"{largest} is less than the pod's overhead alone"
        if not self._binds_at(largest):
            return f"{largest} does not bind"
        if self._binds_at({name: amount + 1 for name, amount in largest.items()}):
            return f"{largest} is not the largest request that binds"
        return None

    def _binds_at(self, size: Units) -> bool:
        self._stage.show(self._case)
        members = [lowered(member, size) for member in self._case.members]
        return self._stage.ask(members).placed == len(members)

    def _apply(self, fix: Json) -> str | None:
        self._stage.show(self._case)
        members = self._case.members
        if command := fix.get("command"):
            self._counts[f"fix applied: kubectl {command.split()[1]}"] += 1
            self._run(command)
        elif fix["setting"]:
            self._counts[f"fix applied: {_form_of(fix['setting'])}"] += 1
            members = [as_typed(member, fix["setting"]) for member in members]
        elif advice := new_nodes.ADVICE.match(fix["text"]):
            self._counts["fix applied: add nodes"] += 1
            return self._add_nodes(advice)
        elif nodes := self._nodes_to_restore(fix["text"]):
            self._counts["fix applied: put nodes back in service"] += 1
            self._run(f"kubectl uncordon {' '.join(nodes)}")
        else:
            self._counts[f"fix not applicable: {' '.join(fix['text'].split()[:3])} ..."] += 1
            return None
        may_preempt = self._may_preempt or "priorityClassName=" in (fix["setting"] or "")
        why_not = self._stage.why_not_started(members, may_preempt)
        return why_not and f"it does not start: {why_not}"

    def _nodes_to_restore(self, text: str) -> list[str]:
        """None, if the advice does not name them all."""
        advice = RESTORE.match(text)
        return NODE_NAME.findall(advice[1]) if advice and "more" not in advice[1] else []

    def _add_nodes(self, advice: re.Match[str]) -> str | None:
        """The advice leaves the labels open, so it is right if any choice of them works."""
        why_not: str | None = "its rules admit no new node"
        for nodes in new_nodes.choices(self._case, self._finding, advice):
            self._stage.show(self._case)
            self._stage.api.add_nodes(*nodes)
            why_not = self._stage.why_not_started(self._case.members, self._may_preempt)
            for node in nodes:
                self._stage.api.raw(f"{NODES}/{node['metadata']['name']}", "DELETE")
            if not why_not:
                return None
        return f"it does not start on any such node: {why_not}"

    def _run(self, command: str) -> None:
        """Ends the pods that the command deletes, as a kubelet would, since kubectl waits."""
        self._stage.changed()
        earlier = self._terminating().keys()

        def end_deleted_pods() -> bool:
            finished = running.done()
            for path, pod in self._terminating().items():
                if path not in earlier or pod["metadata"]["name"] in command.split():
                    self._stage.remove_pod(pod)
            return finished

        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(run_command, self._stage.kube, command)
            until("kubectl to finish", end_deleted_pods)
            running.result()

    def _terminating(self) -> dict[str, Json]:
        pods = self._stage.list(["Pod"])["Pod"]
        return {path_of("Pod", p): p for p in pods if "deletionTimestamp" in p["metadata"]}


def _form_of(setting: str) -> str:
    first = setting.split()[0].removeprefix("affinity.")
    known = {"resources.": "requests and limits", "hostPort": "hostPort"}
    return next((name for part, name in known.items() if part in first), re.split(r"\W", first)[0])
