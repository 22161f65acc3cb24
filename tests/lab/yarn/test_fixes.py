"""Each stall gets its cause, and every setting that is suggested starts the job on real YARN."""

import pytest

from harness.wait import until
from yarn import fixes
from yarn.scenarios import SCENARIOS

NODE_MEMORY, DRIVER = "yarn.nodemanager.resource.memory-mb", "spark.driver.memory"
EXPECTED_SETTINGS = {
    "starved-executor-3.5": [NODE_MEMORY, DRIVER],
    "fair-starved-executor": [NODE_MEMORY, DRIVER],
    "dominant-vcores": ["yarn.nodemanager.resource.cpu-vcores", "spark.executor.cores"],
    "am-limit": ["maximum-am-resource-percent"],
    "fair-am-share": ["maxAMShare"],
    "queue-cap": ["maximum-capacity", "spark.executor.memory"],
    "fair-queue-cap": ["maxResources", "spark.executor.memory"],
    "user-limit": ["user-limit-factor"],
    "cluster-full": ["spark.executor.memory"],
}


def settings_of(finding):
    return [fix["setting"] for fix in finding["fixes"] if fix["setting"]]


def wait_for_a_worker(application, setting):
    until(f"a worker after {setting}", lambda: application.counts().get("running"), 40)


@pytest.mark.parametrize("name", EXPECTED_SETTINGS)
def test_every_suggested_setting_starts_the_job(start_yarn, start_agent, name):
    scenario = SCENARIOS[name]
    cluster = start_yarn(scenario.layout)
    agent = start_agent(*cluster.sources())
    stuck = scenario.play(cluster)

    def is_proven_with_every_setting(finding):
        assert (finding["job"]["id"], finding["confidence"]) == (stuck.id, "proven")
        suggested = str(settings_of(finding))
        assert [key for key in EXPECTED_SETTINGS[name] if key not in suggested] == [], suggested

    agent.wait_for_causes({stuck.job.name: scenario.cause})
    settings = settings_of(agent.wait_for_finding(scenario.cause, is_proven_with_every_setting))

    application = stuck
    for setting in filter(fixes.is_for_the_job, settings):
        cluster.kill(application.id)
        application = cluster.submit(fixes.resized(stuck.job, setting))
        wait_for_a_worker(application, setting)

    for_the_cluster = [setting for setting in settings if not fixes.is_for_the_job(setting)]
    assert len(for_the_cluster) <= 1, "each would need the cluster as it was"
    for setting in for_the_cluster:
        if application is not stuck:
            cluster.kill(application.id)
            application = cluster.submit(stuck.job)
            application.wait_for(running=0, outstanding=stuck.job.workers)
        fixes.reconfigure(cluster, setting)
        wait_for_a_worker(application, setting)
    agent.wait_until_clear()
