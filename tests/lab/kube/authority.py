"""The cluster's certificates, and the kubeconfig files that hold them."""

import base64
import json

from ..machine import run, write


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self.certificate = folder / "ca.crt"

    def create(self):
        """With no keyUsage, like MicroK8s's: kubectl accepts that, and Python 3.13 does not."""
        self._request("ca", "/CN=lab cluster")

    def issue(self, name, subject, address=None):
        """Returns the certificate's path and the key's."""
        extensions = [
            "basicConstraints=CA:FALSE",
            *[f"subjectAltName=IP:{address}"] * bool(address),
        ]
        signer = ("-CA", self.certificate, "-CAkey", self.folder / "ca.key")
        added = (word for each in extensions for word in ("-addext", each))
        return self._request(name, subject, *signer, *added)

    def kubeconfig(self, name, server, certificate, key):
        def inline(path):
            return base64.b64encode(path.read_bytes()).decode()

        cluster = {"server": server, "certificate-authority-data": inline(self.certificate)}
        user = {"client-certificate-data": inline(certificate), "client-key-data": inline(key)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": name}}],
        }
        write(self.folder / f"{name}.conf", json.dumps(config), 0o600)
        return self.folder / f"{name}.conf"

    def _request(self, name, subject, *more):
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key)
        run("openssl", "req", "-x509", *new_key, "-subj", subject, "-out", certificate, *more)
        return certificate, key
