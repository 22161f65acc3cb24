"""Incident 3 with Spark itself."""

import pytest

from harness.wait import until
from yarn import spark
from yarn.config import Layout
from yarn.scenarios import SMALL_NODE

NODE_MEMORY = "yarn.nodemanager.resource.memory-mb="
ENOUGH_MB = 3072


@pytest.mark.spark
def test_a_starved_spark_job_is_diagnosed_and_finishes_after_the_fix(
    start_yarn, start_agent, cleanup
):
    cluster = start_yarn(Layout(SMALL_NODE))
    agent = start_agent(*cluster.sources())
    job = cleanup.enter_context(spark.SparkJob(cluster))

    def is_proven_with_a_larger_node(finding):
        assert (finding["job"]["name"], finding["confidence"]) == (spark.NAME, "proven")
        settings = [f["setting"] for f in finding["fixes"] if NODE_MEMORY in str(f["setting"])]
        assert settings == [f"{NODE_MEMORY}{ENOUGH_MB}"]

    agent.wait_for_finding("coordinator_deadlock", is_proven_with_a_larger_node, 180)
    assert (job.describe()["state"], job.describe()["runningContainers"]) == ("RUNNING", 1)

    cluster.resize_nodes(memory_mb=ENOUGH_MB)
    until("spark-submit to end", lambda: job.submitter.exit_code is not None, 180)
    assert (job.submitter.exit_code, job.result.read_text()) == (0, "338350")
    agent.wait_until_clear()
