"""The API server's certificate, over real TLS. kubectl asks less of a CA than Python 3.13 does."""

import json
import ssl
import sys
import threading
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from provision.cli import program
from provision.cli.tasks import TASKS

HERE = x509.IPAddress(ip_address("127.0.0.1"))


class Certificate:
    """With no keyUsage, as on MicroK8s, and no key identifiers, as on older EKS clusters."""

    def __init__(self, folder, name, issuer=None, host=None, days=1):
        self.key, self.file = ec.generate_private_key(ec.SECP256R1()), folder / f"{name}.pem"
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer, now = issuer or self, datetime.now(timezone.utc)
        draft = x509.CertificateBuilder(
            issuer.name,
            self.name,
            self.key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=2),
            now + timedelta(days=days),
        ).add_extension(x509.BasicConstraints(host is None, None), critical=True)
        if host:
            draft = draft.add_extension(x509.SubjectAlternativeName([host]), critical=False)
        self.file.write_bytes(draft.sign(issuer.key, hashes.SHA256()).public_bytes(Encoding.PEM))
        self.key_file = self.file.with_suffix(".key")
        self.key_file.write_bytes(
            self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )


class NoJobs(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"items": []}')


@pytest.fixture(autouse=True, params=[(3, 12), (3, 13)], ids=["lenient", "strict"])
def python(request, monkeypatch):
    """urllib3 chooses its checks by Python's version."""
    version = SimpleNamespace(**vars(sys) | {"version_info": request.param})
    monkeypatch.setattr("urllib3.util.ssl_.sys", version)


@pytest.fixture
def ca(tmp_path):
    return Certificate(tmp_path, "ca")


@pytest.fixture
def jobs(tmp_path, capsys):
    """Lists the jobs of a server with that certificate, and returns the error, if any."""

    def jobs(served, trusted, **settings):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(served.file, served.key_file)
        with HTTPServer(("127.0.0.1", 0), NoJobs) as server:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            cluster = {"server": f"https://127.0.0.1:{server.server_port}", **settings}
            cluster |= {"certificate-authority": str(trusted.file)} if trusted else {}
            config = {
                "current-context": "mine",
                "contexts": [{"name": "mine", "context": {"cluster": "c"}}],
                "clusters": [{"name": "c", "cluster": cluster}],
            }
            (tmp_path / "config").write_text(json.dumps(config))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                code = program.run("invoke", TASKS, ["jobs", "--kubeconfig", "config", "--json"])
            finally:
                server.shutdown()
        error = json.loads(capsys.readouterr().out)["hosts"][0]["error"]
        assert code == (3 if error else 0)
        return error

    return jobs


def test_a_ca_without_the_optional_extensions_is_trusted(tmp_path, ca, jobs):
    assert jobs(Certificate(tmp_path, "api", ca, HERE), ca) is None


def test_the_kubeconfigs_ca_need_not_be_a_root(tmp_path, ca, jobs):
    middle = Certificate(tmp_path, "middle", ca)
    assert jobs(Certificate(tmp_path, "api", middle, HERE), middle) is None


def test_the_systems_cas_count_only_when_the_kubeconfig_has_none(tmp_path, ca, jobs, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
    served = Certificate(tmp_path, "api", ca, HERE)
    assert jobs(served, None) is None
    assert "not trusted" in jobs(served, Certificate(tmp_path, "other"))["message"]


@pytest.mark.parametrize(
    ("host", "days", "is_ours", "said", "fix"),
    [
        (HERE, 1, False, "unable to get local issuer", "credentials again"),
        (HERE, -1, True, "has expired", "clock"),
        (x509.DNSName("elsewhere"), 1, True, "not valid for '127.0.0.1'", "tls-server-name"),
    ],
)
def test_a_wrong_certificate_is_refused_and_named(
    tmp_path, ca, jobs, host, days, is_ours, said, fix
):
    issuer = ca if is_ours else Certificate(tmp_path, "stranger")
    error = jobs(Certificate(tmp_path, "api", issuer, host, days), ca)
    assert "is not trusted" in error["message"] and said in error["message"]
    assert fix in error["fix"] and "network" not in error["fix"]


def test_a_ca_file_that_is_no_certificate_is_not_blamed_on_the_network(tmp_path, ca, jobs):
    served = Certificate(tmp_path, "api", ca, HERE)
    ca.file.write_text("torn")
    error = jobs(served, ca)
    assert "kubeconfig" in error["fix"] and "network" not in error["fix"]


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_the_kubeconfigs_own_exceptions_hold(tmp_path, ca, jobs):
    served = Certificate(tmp_path, "api", ca, x509.DNSName("elsewhere"))
    assert jobs(served, ca, **{"tls-server-name": "elsewhere"}) is None
    assert jobs(served, None, **{"insecure-skip-tls-verify": True}) is None
