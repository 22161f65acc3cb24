"""Records the scheduler's answers."""

from collections.abc import Sequence

from kubernetes.differential import answers
from kubernetes.differential.random_cluster import random_case
from kubernetes.differential.stage import staged


def unrecorded(seeds: Sequence[int]) -> list[int]:
    """Those that have no answer, or whose case has changed."""
    digests = {seed: answer.digest for seed, answer in answers.read().items()}
    return [seed for seed in seeds if digests.get(seed) != random_case(seed).digest()]


def record(seeds: Sequence[int]) -> None:
    """Each answer is written at once, so a run that is stopped loses nothing."""
    with staged() as stage:
        for seed in seeds:
            answers.append(answers.ask(stage, random_case(seed)))
