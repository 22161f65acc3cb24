"""Child processes that log to a file and do not outlive the lab."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from harness.wait import until

T = TypeVar("T")
Command = Sequence[str | Path]

# Below the kernel's ephemeral range, so no outgoing connection takes a port between its choice
# and its use. Concurrent runs start at different places.
FIRST_PORT, PORT_COUNT = 20000, 12000
_ports = (FIRST_PORT + (os.getpid() * 499 + step) % PORT_COUNT for step in range(10 * PORT_COUNT))


def free_port() -> int:
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise RuntimeError("no free port on 127.0.0.1")


def run(*command: str | Path, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """Runs a command to its end and returns its output. A failure carries all that it printed."""
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Daemon:
    """A server process. The kernel kills it if the lab itself is killed."""

    def __init__(self, command: Command, log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        self._command = command
        self._env = {
            name: value
            for name, value in {**os.environ, **(env or {})}.items()
            if not name.lower().endswith("_proxy")
        }
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *self._command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=self._env,
            )

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def wait_until(self, what: str, probe: Callable[[], T | None], seconds: float = 120) -> T:
        """Like `until`, but gives up at once if the process has ended."""

        def probe_while_alive() -> T | None:
            if self.exit_code is not None:
                tail = self.log.read_text(errors="replace")[-3000:]
                raise RuntimeError(f"exit {self.exit_code} before {what}; {self.log}:\n{tail}")
            return probe()

        return until(what, probe_while_alive, seconds)

    @property
    def pid(self) -> int:
        return self._process.pid

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The process misses whatever happens inside the block."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def terminate(self, seconds: float = 10) -> int:
        """Asks for a clean exit and returns its code."""
        self._process.send_signal(signal.SIGTERM)
        return self._process.wait(seconds)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
