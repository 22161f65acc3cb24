"""A throw-away certificate authority, tokens and kubeconfigs."""

import json
import secrets
from pathlib import Path

from harness.process import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2")

# Each user's name and groups. `nobody` authenticates and is allowed nothing.
USERS = {
    "admin": "system:masters",
    "system:kube-scheduler": "",
    "reader": "",
    "released-reader": "",
    "pod-reader": "",
    "nobody": "",
}


class Credentials:
    def __init__(self, directory: Path, server: str) -> None:
        self._directory = directory
        self._server = server
        self.ca = directory / "ca.crt"
        self.token_file = directory / "tokens.csv"
        self.signing_key = directory / "service-accounts.key"
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        rows = [f"{self.tokens[user]},{user},{user},{groups}" for user, groups in USERS.items()]
        self.token_file.write_text("".join(row.rstrip(",") + "\n" for row in rows))
        run("openssl", "genrsa", "-out", self.signing_key, "2048")
        self._request("ca", "/CN=lab-ca")
        self.server_certificate, self.server_key = self._issue(
            "server", "subjectAltName=IP:127.0.0.1", "extendedKeyUsage=serverAuth"
        )

    def kubeconfig(self, user: str, token: str | None = None) -> Path:
        """For one of `USERS`, or for whoever `token` names."""
        return self._write_kubeconfig(user, {"token": token or self.tokens[user]})

    def certificate_kubeconfig(self, user: str) -> Path:
        certificate, key = self._issue(user, "extendedKeyUsage=clientAuth")
        identity = {"client-certificate": str(certificate), "client-key": str(key)}
        return self._write_kubeconfig(f"{user}-certificate", identity)

    def _issue(self, name: str, *extensions: str) -> tuple[Path, Path]:
        signer = ["-CA", str(self.ca), "-CAkey", str(self.ca.with_suffix(".key"))]
        leaf = ["basicConstraints=critical,CA:FALSE", *extensions]
        return self._request(
            name, f"/CN={name}", *signer, *(w for e in leaf for w in ("-addext", e))
        )

    def _request(self, name: str, subject: str, *options: str) -> tuple[Path, Path]:
        certificate, key = self._directory / f"{name}.crt", self._directory / f"{name}.key"
        files: list[str | Path] = ["-keyout", key, "-out", certificate]
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", subject, *files, *options)
        return certificate, key

    def _write_kubeconfig(self, name: str, identity: dict[str, str]) -> Path:
        cluster = {"server": self._server, "certificate-authority": str(self.ca)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "users": [{"name": "lab", "user": identity}],
        }
        path = self._directory / f"{name.replace(':', '-')}.kubeconfig"
        path.write_text(json.dumps(config))
        return path
