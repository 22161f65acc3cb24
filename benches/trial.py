"""What one part of the benchmark works in. Whatever it starts is stopped when it ends."""

from contextlib import ExitStack
from pathlib import Path

from harness.agent import EXPLAIN_EXIT_CODES, Agent, binary
from usage import Usage, run_measured

PATIENCE_SECONDS = 600


class Trial(ExitStack):
    def __init__(self, directory: Path, scale: float) -> None:
        super().__init__()
        self.directory = directory
        self._scale = scale

    def scaled(self, size: float) -> int:
        return max(1, round(size * self._scale))

    def start_agent(self, *flags: str | Path) -> Agent:
        agent = Agent(self.directory, "run", *flags)
        self.callback(agent.process.kill)
        return agent


def explain(path: Path, output: str) -> tuple[str, Usage]:
    verdicts = set(EXPLAIN_EXIT_CODES.values())
    return run_measured(binary(), "explain", path, f"--format={output}", exit_codes=verdicts)
