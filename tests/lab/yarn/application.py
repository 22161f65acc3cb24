"""An application run by LabMaster.java, and the means to steer it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.wait import until
from harness.web import Json


@dataclass(frozen=True)
class Job:
    """What to submit. The master always runs in a container of its own."""

    name: str
    workers: int = 2
    worker_mb: int = 1024
    worker_vcores: int = 1
    worker_label: str | None = None
    master_mb: int = 1024
    master_label: str = ""
    queue: str = "default"
    user: str = "alice"
    kind: str = "SPARK"
    leaks_requests: bool = False
    withdraws_late: bool = False

    def master_properties(self, control: Path) -> list[str]:
        properties = {
            "control": control,
            "workers": self.workers,
            "memory": self.worker_mb,
            "vcores": self.worker_vcores,
            "label": self.worker_label,
            "leak": self.leaks_requests,
            "race": self.withdraws_late,
        }
        return [f"-Dlab.{name}={value}" for name, value in properties.items() if value is not None]


@dataclass(frozen=True)
class Application:
    id: str
    job: Job
    control: Path
    describe: Callable[[], Json]
    """The ResourceManager's view of it."""

    def counts(self) -> dict[str, int]:
        """The master's own counts, which cover workers only. Empty until it has registered."""
        path = self.control / "counts.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def wait_for(self, **expected: int) -> None:
        def reached() -> bool:
            counts = self.counts()
            assert expected.items() <= counts.items(), (counts, self.describe()["diagnostics"])
            return True

        until(f"{self.job.name} to reach {expected}", reached, 60)

    def wait_for_diagnostics(self, text: str) -> None:
        until(f"{self.job.name} to say {text!r}", lambda: text in self.describe()["diagnostics"])

    def fail_one_worker(self) -> None:
        min((self.control / "workers").iterdir()).unlink()
