"""Installs the lab's systems ahead of its tests, which would otherwise each do so on first use."""

from harness.install import helm
from kubernetes.control_plane import programs
from mesos.install import SHA256, mesos_home
from yarn.java import hadoop_jars, master_classes
from yarn.scenarios import SCENARIOS


def main() -> None:
    print(programs(), helm(), master_classes(), sep="\n")
    for version in SHA256:
        print(mesos_home(version))
    for version in {scenario.layout.version for scenario in SCENARIOS.values()}:
        print(hadoop_jars(version))


if __name__ == "__main__":
    main()
