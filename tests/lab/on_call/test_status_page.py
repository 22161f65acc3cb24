"""The status page as headless Chromium builds it, after any script on it has run."""

from html.parser import HTMLParser

from harness.process import run
from mesos import scenarios

NAMES = [
    "<script>",
    "<script>document.body.id='planted'</script>",
    "\"'><b id=planted>bold</b>",
]
LOOPBACK_ONLY = [
    "--no-proxy-server",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Page(HTMLParser):
    def __init__(self, url, profile):
        super().__init__()
        self.ids, self.loads, self.text = set(), [], ""
        flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}"]
        self.feed(run("chromium", *flags, *LOOPBACK_ONLY, "--dump-dom", url))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.ids.add(attributes.get("id"))
        self.loads.append(attributes.get("href" if tag == "link" else "src", ""))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data


def test_findings_are_shown_and_names_stay_text(start_mesos, start_agent, tmp_path):
    cluster = start_mesos(scenarios.TWO_SMALL)
    agent = start_agent(*cluster.sources())
    for name in NAMES:
        cluster.register(name, scenarios.OVERSIZED)
    agent.wait_for_causes(dict.fromkeys(NAMES, "offers_declined"))

    page = Page(agent.url, tmp_path / "chromium")

    assert "planted" not in page.ids
    assert [name for name in NAMES if name not in page.text] == []
    assert {finding["id"] for finding in agent.report()["findings"]} <= page.ids
    assert [address for address in page.loads if address.startswith(("http", "//"))] == []
