"""Carries out a fix's `setting`, as a user or an administrator would."""

import re
from dataclasses import replace

from yarn.application import Job
from yarn.cluster import Cluster
from yarn.config import CAPACITY, NM

SPARK_MEMORY = {
    "spark.executor.memory": "worker_mb",
    "spark.driver.memory": "master_mb",
    "spark.yarn.am.memory": "master_mb",
}


def is_for_the_job(setting: str) -> bool:
    return setting.startswith("spark.")


def resized(job: Job, setting: str) -> Job:
    """The containers that Spark would ask for."""
    given = dict(pair.split("=") for pair in setting.split())
    for name, value in given.items():
        if name.endswith("Overhead"):
            continue
        if name == "spark.executor.cores":
            job = replace(job, worker_vcores=int(value))
            continue
        size = sum(int(given[part].removesuffix("m")) for part in (name, f"{name}Overhead"))
        is_worker = SPARK_MEMORY[name] == "worker_mb"
        job = replace(job, worker_mb=size) if is_worker else replace(job, master_mb=size)
    return job


def reconfigure(cluster: Cluster, setting: str) -> None:
    name, _, value = setting.partition("=")
    if element := re.match(r"<(\w+)>", setting):
        allocations = cluster.layout.fair_allocations or ""
        cluster.reconfigure_fair(re.sub(f"<{element[1]}>.*</{element[1]}>", setting, allocations))
    elif name.startswith(CAPACITY):
        cluster.reconfigure_capacity({name.removeprefix(CAPACITY): value})
    elif name == f"{NM}resource.memory-mb":
        cluster.resize_nodes(memory_mb=int(value))
    elif name == f"{NM}resource.cpu-vcores":
        cluster.resize_nodes(vcores=int(value))
    else:
        raise ValueError(f"the lab cannot apply {setting}")
