"""RevokedHostKeys: lists of public keys, or the binary KRLs that `ssh-keygen -k` writes."""

import subprocess
import tempfile
from pathlib import Path

from provision.errors import HostKeyRefused
from provision.transport import public_keys
from provision.transport.public_keys import PublicKey

_KRL = b"SSHKRL\n\0"


def revokes(file: Path, key: PublicKey) -> bool:
    """As in ssh, a file that cannot be read lets no host pass."""
    try:
        content = file.read_bytes()
        if content.startswith(_KRL):
            return _is_in_krl(file, key)
        return _is_in_list(content.decode(errors="replace"), key)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", None) or error
        raise HostKeyRefused(
            f"cannot read RevokedHostKeys {file}, so no host is trusted: {reason}",
            fix="make it a KRL or a list of public keys, one a line; an empty file revokes nothing",
        ) from None


def _is_in_list(text: str, key: PublicKey) -> bool:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        try:
            listed = public_keys.from_line(line)
        except ValueError:
            raise ValueError(f"line {number} is not a public key") from None
        if key.is_revoked_with(listed):
            return True
    return False


def _is_in_krl(file: Path, key: PublicKey) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".pub") as offered:
        print(key.line, file=offered, flush=True)
        command = ["ssh-keygen", "-Q", "-f", str(file), offered.name]
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=30)
    if done.returncode and not done.stdout.rstrip().endswith("REVOKED"):
        raise ValueError(done.stderr.strip())
    return bool(done.returncode)
