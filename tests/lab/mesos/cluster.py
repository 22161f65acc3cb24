"""Starts a Mesos master with its agents, and registers frameworks with it."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harness.install import LAB
from harness.process import Daemon, free_port
from harness.web import Json, fetch, get_json
from mesos.agents import Agent, Fleet
from mesos.framework import Framework, Profile, Task
from mesos.install import mesos_home

# The archive has no launcher programs. This stand-in holds a container open, so its task stays
# in TASK_STAGING.
IDLE_LAUNCHER = "#!/bin/sh\nwhile kill -0 $PPID 2>/dev/null; do sleep 1; done\n"


@dataclass(frozen=True)
class Layout:
    agents: tuple[str, ...]
    """Each agent's resources, in the notation of its `--resources` flag."""
    flags: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    version: str = "1.11.0"
    real_agents: bool = False
    """Mesos' own agents, which all have the first one's size and write to the master's log."""


class Cluster:
    def __init__(self, directory: Path, layout: Layout) -> None:
        self.directory = directory
        self.layout = layout
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = directory / "log/mesos-master.INFO"
        self.frameworks: dict[str, Framework] = {}
        self.agents: list[Agent] = []
        self._running = ExitStack()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """After `stop`, the master comes back with a new id and no memory."""
        self.directory.mkdir(parents=True, exist_ok=True)
        previous_log = self.log.resolve()
        command = [sys.executable, "-m", "mesos.master", str(mesos_home(self.layout.version))]
        master = Daemon(command, self.directory / "stderr.log", self._environment())
        self._running.callback(master.kill)
        # A request that arrives while the master starts may never be answered.
        master.wait_until("the registry", lambda: self._has_recovered(previous_log))
        if not self.layout.real_agents:
            fleet = Fleet(self.port, self.layout.agents)
            self._running.callback(fleet.close)
            self.agents = fleet.agents
        master.wait_until("the agents to register", self._register_agents)

    def stop(self) -> None:
        self._running.close()

    def sources(self, *kinds: str) -> list[str]:
        """The agent's flags for the `api`, the `log`, or by default both."""
        flags = {"api": f"--mesos={self.url}", "log": f"--mesos-log={self.log}"}
        return [flags[kind] for kind in kinds or flags]

    def metrics(self) -> Json:
        return get_json(f"{self.url}/metrics/snapshot")

    def register(self, name: str, tasks: list[Task] | None = None, **profile: Json) -> Framework:
        self.frameworks[name] = Framework(self.port, name, Profile(**profile), tasks or [])
        return self.frameworks[name]

    def set_quota(self, role: str, kind: str, **amounts: float) -> None:
        """`kind` is `guarantees` or `limits`."""
        config = {"role": role, kind: {name: {"value": v} for name, v in amounts.items()}}
        update = {"force": True, "quota_configs": [config]}
        fetch(f"{self.url}/api/v1", "POST", {"type": "UPDATE_QUOTA", "update_quota": update})

    def _has_recovered(self, previous_log: Path) -> bool:
        return self.log.resolve() != previous_log and "from the registry" in self.log.read_text()

    def _register_agents(self) -> bool:
        for agent in self.agents:
            if not agent.id:
                agent.register(self.layout.version)
        active = self.metrics()["master/slaves_active"]
        return all(agent.id for agent in self.agents) and active == len(self.layout.agents)

    def _environment(self) -> dict[str, str]:
        flags = {
            "work_dir": str(self.directory / "data"),
            "log_dir": str(self.log.parent),
            "quiet": "true",
            "hostname": "master-1",
            "registry": "in_memory",
            "allocation_interval": "250ms",
            "num_slaves": "0",
            **(self._real_agent_flags() if self.layout.real_agents else {}),
            **self.layout.flags,
        }
        return {
            **{f"MESOS_{name.upper()}": value for name, value in flags.items()},
            "LIBPROCESS_IP": "127.0.0.1",
            "LIBPROCESS_PORT": str(self.port),
            "LIBPROCESS_NUM_WORKER_THREADS": "8",
            "PYTHONPATH": str(LAB),
            **self.layout.environment,
        }

    def _real_agent_flags(self) -> dict[str, str]:
        launchers = self.directory / "bin"
        launchers.mkdir(exist_ok=True)
        for name in ("mesos-containerizer", "mesos-executor"):
            (launchers / name).write_text(IDLE_LAUNCHER)
            (launchers / name).chmod(0o755)
        return {
            "num_slaves": str(len(self.layout.agents)),
            "resources": self.layout.agents[0],
            "launcher": "posix",
            "isolation": "posix/cpu,posix/mem",
            "launcher_dir": str(launchers),
            "switch_user": "false",
            "systemd_enable_support": "false",
            "executor_registration_timeout": "1days",
        }
