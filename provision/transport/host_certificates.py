"""Whether a certificate from a trusted authority vouches for this host."""

import time
from fnmatch import fnmatchcase

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from provision.transport.public_keys import PublicKey
from provision.transport.ssh_config import SshSettings


def find_problem(offered: PublicKey, settings: SshSettings) -> str | None:
    if not settings.algorithms.ca_signatures.allows(algorithm := offered.signature_algorithm or ""):
        return f"is signed with {algorithm}, which CASignatureAlgorithms does not allow"
    try:
        certificate = serialization.load_ssh_public_identity(offered.line.encode())
        assert isinstance(certificate, serialization.SSHCertificate)
        certificate.verify_cert_signature()
    except (ValueError, InvalidSignature, UnsupportedAlgorithm):
        return "has a signature that cannot be verified"
    if certificate.type is not serialization.SSHCertificateType.HOST:
        return "is a user's"
    if not certificate.valid_after <= time.time() < certificate.valid_before:
        return "has expired, or is not yet valid"
    if certificate.critical_options:
        return "has critical options"
    name = settings.known_as.lstrip("[").split("]")[0]
    # Only * and ? are wildcards to ssh.
    patterns = (each.replace(b"[", b"[[]") for each in certificate.valid_principals)
    if not any(fnmatchcase(name.encode(), pattern) for pattern in patterns):
        return f"does not name {name}"
    return None
