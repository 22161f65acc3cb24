"""A real Prometheus that scrapes agents and evaluates the shipped rules."""

import json
import re
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from harness.agent import SAMPLE, Agent
from harness.install import REPOSITORY
from harness.process import Daemon, free_port
from harness.wait import eventually, until
from harness.web import Json, fetch, get_json

CLUSTER = "lab"


def shipped_rule_files() -> list[Path]:
    files = sorted((REPOSITORY / "alerts").glob("*.y*ml"))
    rules = [file for file in files if re.search("^groups:", file.read_text(), re.MULTILINE)]
    assert rules, "alerts/ has no rule file"
    return rules


class Prometheus:
    def __init__(
        self, directory: Path, agents: Sequence[Agent], alertmanager: str | None = None
    ) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        home = directory / f"prometheus-{port}"
        home.mkdir()
        (home / "prometheus.yml").write_text(json.dumps(_config(agents, alertmanager)))
        flags = [f"--web.listen-address=127.0.0.1:{port}", "--rules.alert.resend-delay=1s"]
        files = [f"--config.file={home}/prometheus.yml", f"--storage.tsdb.path={home}/data"]
        self.process = Daemon(["prometheus", *flags, *files], home / "prometheus.log")
        self.process.wait_until("Prometheus", lambda: fetch(f"{self.url}/-/ready"))

    def query(self, expression: str) -> list[Json]:
        parameters = urllib.parse.urlencode({"query": expression})
        return list(get_json(f"{self.url}/api/v1/query?{parameters}")["data"]["result"])

    def own_metric(self, name: str) -> float:
        page = fetch(f"{self.url}/metrics", headers={"Accept": "text/plain"}).decode()
        return sum(float(value) for family, _, value in SAMPLE.findall(page) if family == name)

    def firing(self) -> list[Json]:
        alerts = get_json(f"{self.url}/api/v1/alerts")["data"]["alerts"]
        return [alert for alert in alerts if alert["state"] == "firing"]

    def stall_alerts(self) -> list[Json]:
        return [alert for alert in self.firing() if "cause" in alert["labels"]]

    def wait_for_scrapes(self, count: int) -> None:
        enough = f"sum_over_time(up[1h]) >= {count}"
        until(f"{count} scrapes", lambda: self.query(enough))

    def wait_for_alert(self, name: str, **labels: str) -> None:
        """Waits until it is the only stall alert, and has these labels."""

        def the_only_stall_alert() -> bool:
            alerts = self.stall_alerts()
            assert [alert["labels"]["alertname"] for alert in alerts] == [name], self.firing()
            assert labels.items() <= alerts[0]["labels"].items(), alerts[0]["labels"]
            return True

        until(f"{name} to fire", the_only_stall_alert, 30)

    def wait_until_resolved(self) -> None:
        def no_stall_alert_fires() -> None:
            assert not self.stall_alerts(), self.stall_alerts()

        eventually(no_stall_alert_fires)

    def assert_nothing_fired(self) -> None:
        self.wait_for_scrapes(4)
        assert self.query('count_over_time(ALERTS{alertstate="firing"}[1h])') == []


def _config(agents: Sequence[Agent], alertmanager: str | None) -> Json:
    targets = {"targets": [agent.address for agent in agents], "labels": {"cluster": CLUSTER}}
    scrape = {"job_name": "schedwatch", "honor_labels": True, "static_configs": [targets]}
    receivers = [{"static_configs": [{"targets": [alertmanager]}]}] if alertmanager else []
    return {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(file) for file in shipped_rule_files()],
        "scrape_configs": [scrape],
        "alerting": {"alertmanagers": receivers},
    }
