"""Apache's own Mesos master, with simulated agents and small real frameworks."""
