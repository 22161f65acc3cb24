"""A real Alertmanager, and the webhook that stands for whoever is on call."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.agent import SAMPLE
from harness.process import Daemon, free_port
from harness.wait import until
from harness.web import Json, fetch, get_json


class Webhook(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", free_port()), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.notifications: list[Json] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def received(self, name: str, status: str) -> list[Json]:
        alerts = [alert for message in self.notifications for alert in message["alerts"]]
        return [a for a in alerts if (a["labels"]["alertname"], a["status"]) == (name, status)]

    def wait_for(self, name: str, status: str, seconds: float = 45) -> Json:
        return until(f"{name} to be {status}", lambda: self.received(name, status), seconds)[0]

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Receiver(BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.notifications.append(json.loads(body))
        self.send_response_only(HTTPStatus.NO_CONTENT)
        self.end_headers()


class Alertmanager:
    def __init__(self, directory: Path, webhook: Webhook) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        # Grouping by every label means that only identical alerts are merged.
        route = {"group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receiver = {"name": "on-call", "webhook_configs": [{"url": webhook.url}]}
        config = directory / "alertmanager.yml"
        config.write_text(
            json.dumps({"route": {"receiver": "on-call", **route}, "receivers": [receiver]})
        )
        command = [
            "prometheus-alertmanager",
            f"--config.file={config}",
            f"--storage.path={directory}/alertmanager",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        self.process = Daemon(command, directory / "alertmanager.log")
        self.process.wait_until("Alertmanager", lambda: fetch(f"{self.url}/-/ready"))

    def resolves_received(self) -> float:
        """Includes one that was undone too soon for the webhook to be told."""
        page = fetch(f"{self.url}/metrics", headers={"Accept": "text/plain"}).decode()
        counts = [
            float(value)
            for family, labels, value in SAMPLE.findall(page)
            if family == "alertmanager_alerts_received_total" and 'status="resolved"' in labels
        ]
        assert counts, "Alertmanager does not count the alerts that it receives"
        return sum(counts)

    def active(self, name: str) -> list[Json]:
        alerts = get_json(f"{self.url}/api/v2/alerts")
        return [alert for alert in alerts if alert["labels"]["alertname"] == name]
