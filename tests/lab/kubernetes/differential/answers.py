"""The scheduler's answer to each case, and the file that keeps them."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kubernetes.differential import stored
from kubernetes.differential.case import Case
from kubernetes.differential.stage import Stage, path_of

RECORD = Path(__file__).with_name("answers.jsonl")
CLUSTERS = 2000


@dataclass(frozen=True)
class Answer:
    seed: int
    digest: str
    placed: int
    preempts: bool = False
    refusal: str = ""
    starts_when_emptied: bool = False
    """It does not start now, but does once only the pods of DaemonSets are left."""

    def agrees_with(self, other: "Answer") -> bool:
        """The API server lists the reasons for a refusal in no fixed order."""
        ours, theirs = (
            replace(each, refusal=" ".join(sorted(re.findall(r"\w+", each.refusal))))
            for each in (self, other)
        )
        return ours == theirs


def ask(stage: Stage, case: Case) -> Answer:
    stage.show(case)
    _assert_replay_is_faithful(stage, case)
    outcome = stage.ask(case.members)
    emptied = False
    if not outcome.refusal:
        member = case.members[0]
        real = stage.api.get(path_of("Pod", member))
        stored.assert_predicted(stored.pod(member)["spec"], real["spec"], f"seed {case.seed}: job")
        if outcome.placed < len(case.members):
            stage.remove_all_but_daemons()
            emptied = stage.ask(case.members).placed == len(case.members)
    return Answer(case.seed, case.digest(), **asdict(outcome), starts_when_emptied=emptied)


def read() -> dict[int, Answer]:
    """Of two answers for one seed, the later counts."""
    answers = [Answer(**json.loads(line)) for line in RECORD.read_text().splitlines()]
    return {answer.seed: answer for answer in answers}


def append(answer: Answer) -> None:
    with RECORD.open("a") as file:
        file.write(_line(answer))


def sort() -> None:
    RECORD.write_text("".join(_line(answer) for _, answer in sorted(read().items())))


def _line(answer: Answer) -> str:
    fields = {k: v for k, v in asdict(answer).items() if v or k in ("seed", "placed")}
    return json.dumps(fields, separators=(",", ":")) + "\n"


def _assert_replay_is_faithful(stage: Stage, case: Case) -> None:
    predicted = stored.cluster(case)
    for kind, items in stage.list(
        ("Node", "Pod", "PersistentVolume", "PersistentVolumeClaim")
    ).items():
        real = {path_of(kind, item): item for item in items}
        ours = {path_of(kind, item): item for item in predicted[kind]}
        assert real.keys() == ours.keys(), f"seed {case.seed}: {real.keys() ^ ours.keys()}"
        for path, item in ours.items():
            stored.assert_predicted(item, real[path], f"seed {case.seed}: {path}")
