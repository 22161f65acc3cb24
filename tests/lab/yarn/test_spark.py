"""Incident 3 with Spark itself."""

import pytest

from harness.wait import until
from yarn import spark
from yarn.config import Layout
from yarn.scenarios import SMALL_NODE

NODE_MEMORY = "yarn.nodemanager.resource.memory-mb="


@pytest.mark.spark
def test_a_starved_spark_job_is_diagnosed_and_finishes_after_the_fix(
    start_yarn, start_agent, cleanup
):
    cluster = start_yarn(Layout(SMALL_NODE))
    agent = start_agent(*cluster.sources())
    job = cleanup.enter_context(spark.SparkJob(cluster))

    finding = agent.wait_for_finding("coordinator_deadlock", 180)
    assert (finding["job"]["name"], finding["confidence"]) == (spark.NAME, "proven")
    assert (job.describe()["state"], job.describe()["runningContainers"]) == ("RUNNING", 1)
    (setting,) = [f["setting"] for f in finding["fixes"] if NODE_MEMORY in str(f["setting"])]
    assert setting == f"{NODE_MEMORY}3072"

    cluster.resize_nodes(memory_mb=int(setting.removeprefix(NODE_MEMORY)))
    until("spark-submit to end", lambda: job.submitter.exit_code is not None, 180)
    assert (job.submitter.exit_code, job.result.read_text()) == (0, "338350")
    agent.wait_until_clear()
