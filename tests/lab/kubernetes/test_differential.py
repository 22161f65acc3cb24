"""schedwatch against the real kube-scheduler, on seeded random clusters."""

from kubernetes.differential import Tally, compare
from kubernetes.random_cluster import create_classes


def test_every_verdict_and_fix_agrees_with_the_scheduler(kube, tmp_path, pytestconfig):
    first = pytestconfig.getoption("--first-seed")
    seeds = range(first, first + pytestconfig.getoption("--clusters"))
    create_classes(kube.api)
    tally = Tally()

    for seed in seeds:
        compare(kube.api, seed, tmp_path, tally)

    print(f"{len(seeds)} clusters: {dict(tally.outcomes)}")
    print(f"clusters with each feature: {dict(tally.features.most_common())}")
    assert not tally.disagreements, "\n".join(tally.disagreements)
    assert set(tally.outcomes) == {"fits", "does not fit", "lower_to"}, "too few cases to tell"
