"""Runs a fix's `command` as it is printed, against the lab's own API server."""

import shlex

from kubernetes.control_plane import ControlPlane

VERBS = {"uncordon", "delete", "scale", "patch"}


def run_command(kube: ControlPlane, command: str) -> None:
    """A form that the lab does not know is a failure."""
    for line in command.split(" && "):
        program, *arguments = shlex.split(line)
        assert program == "kubectl", f"the lab cannot run {line}"
        assert VERBS & set(arguments[:3]), f"the lab cannot run {line}"
        kube.kubectl(*arguments)
