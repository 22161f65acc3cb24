"""What the tests of every system share: processes, installs, the agent, Prometheus."""
