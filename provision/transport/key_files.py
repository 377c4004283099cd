"""Read a private key in any of OpenSSH's formats. paramiko's own reader lacks PKCS#8."""

import base64
import io
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

from provision.transport import public_keys

_OPENSSH = b"-----BEGIN OPENSSH"
_CURVES = ("secp256r1", "secp384r1", "secp521r1")


class Encrypted(Exception):
    """It needs a passphrase, or another one."""


class Unreadable(Exception):
    """Says why, and never quotes the file."""


class Missing(Unreadable):
    pass


def private_key(file: Path, passphrase: str | None = None) -> paramiko.PKey:
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        raise Missing from None
    except OSError as error:
        raise Unreadable(error.strerror) from None
    load = load_ssh_private_key if _OPENSSH in data else load_pem_private_key
    try:
        key = load(data, passphrase.encode(errors="surrogateescape") if passphrase else None)
    except UnsupportedAlgorithm:
        raise Unreadable("its kind of key or cipher is not supported") from None
    except (TypeError, ValueError) as error:
        # Older versions of cryptography ask for a passphrase with a ValueError.
        if passphrase or isinstance(error, TypeError) or "password-protected" in str(error):
            raise Encrypted from None
        raise Unreadable("it is not a private key in OpenSSH, PEM or PKCS#8 format") from None
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):  # paramiko takes these only as a file's text.
        form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
        text = key.private_bytes(*form, serialization.NoEncryption()).decode()
        return paramiko.Ed25519Key(file_obj=io.StringIO(text))
    raise Unreadable("it is not an RSA, ECDSA or Ed25519 key")


def is_public(file: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(public_keys.from_line(file.read_text()))
    return False


def public_blobs(identity: Path) -> set[bytes]:
    """What the agent would call this identity."""
    blobs = set()
    for suffix in ("", ".pub", "-cert.pub"):
        with suppress(OSError, ValueError):
            data = Path(f"{identity}{suffix}").read_bytes()
            if data.startswith(_OPENSSH):
                blobs.add(_public_half(data))
            else:
                blobs.add(public_keys.from_line(data.decode()).blob)
    return blobs


def _public_half(private_key: bytes) -> bytes:
    """OpenSSH's format keeps it in the clear, after the cipher, the KDF and its options."""
    data = base64.b64decode(b"".join(private_key.strip().splitlines()[1:-1]))
    message = paramiko.Message(data.removeprefix(b"openssh-key-v1\0"))
    for _ in range(3):
        message.get_binary()
    message.get_int()
    return message.get_binary()
