"""Installs the lab's systems once, in a cache outside the checkout."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from harness.process import run

LAB = Path(__file__).resolve().parent.parent
REPOSITORY = LAB.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "schedwatch-lab"


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Returns the cache's directory `name`, which `build` fills if that was never completed."""
    target = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        complete = target / ".complete"
        if not complete.exists():
            shutil.rmtree(target, ignore_errors=True)
            build(target)
            complete.touch()
    return target


def conda(name: str, *packages: str) -> Path:
    """Returns the directory that holds the programs of some conda-forge packages."""

    def create(target: Path) -> None:
        channel = ["--override-channels", "--channel", "conda-forge"]
        run("micromamba", "create", "--quiet", "--yes", "--prefix", target, *channel, *packages)

    return cached(name, create) / "bin"


def helm() -> Path:
    return conda("helm", "kubernetes-helm") / "helm"
