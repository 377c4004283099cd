"""The keys on record for a name: in known_hosts files, and from KnownHostsCommand."""

import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import paramiko

from provision.errors import HostKeyRefused
from provision.transport import public_keys
from provision.transport.public_keys import PublicKey
from provision.transport.ssh_config import SshSettings

AUTHORITY, REVOKED = "@cert-authority", "@revoked"
_COMMAND_TIMEOUT = 60


@dataclass(frozen=True)
class KnownHost:
    marker: str
    key: PublicKey
    name: str
    file: Path | None  # None for KnownHostsCommand.

    @property
    def source(self) -> str:
        return str(self.file or "the output of KnownHostsCommand")

    @property
    def how_to_forget(self) -> str:
        if self.file is None:
            return "correct it where KnownHostsCommand gets it"
        return shlex.join(["ssh-keygen", "-f", str(self.file), "-R", self.name])


def in_files(settings: SshSettings, name: str) -> Iterator[KnownHost]:
    for file in (*settings.user_known_hosts, *settings.global_known_hosts):
        if file.is_file():
            yield from (KnownHost(marker, key, name, file) for marker, key in _find(name, file))


def from_command(
    settings: SshSettings, name: str, purpose: str, offered: PublicKey | None = None
) -> list[KnownHost]:
    """`purpose` is ssh's word for why it asks: ORDER, HOSTNAME or ADDRESS."""
    if not settings.known_hosts_command:
        return []
    about = (offered.kind, offered.fingerprint, offered.base64) if offered else ("NONE",) * 3
    tokens = dict(zip("HItfK", (name, purpose, *about), strict=True))
    with tempfile.NamedTemporaryFile() as output:
        try:
            program, *words = shlex.split(settings.known_hosts_command)
            subprocess.run(
                [program, *(settings.expand(word, tokens) for word in words)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                errors="replace",
                timeout=_COMMAND_TIMEOUT,
                check=True,
            )
        except subprocess.CalledProcessError as error:
            raise _failure(settings, error.stderr.strip() or f"exit {error.returncode}") from None
        except subprocess.TimeoutExpired:
            raise _failure(settings, f"no answer in {_COMMAND_TIMEOUT} s") from None
        except (OSError, ValueError) as error:
            raise _failure(settings, str(error)) from None
        found = _find(name, Path(output.name))
        return [KnownHost(marker, key, name, None) for marker, key in found]


def save(settings: SshSettings, file: Path, key: PublicKey) -> None:
    name = settings.known_as
    stored_name = paramiko.HostKeys.hash_host(name) if settings.hash_known_hosts else name
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    unfinished = file.is_file() and file.read_bytes()[-1:] not in (b"", b"\n")
    with file.open("a") as known_hosts:
        known_hosts.write(("\n" if unfinished else "") + f"{stored_name} {key.line}\n")


def _failure(settings: SshSettings, reason: str) -> HostKeyRefused:
    return HostKeyRefused(
        f"the host key of {settings.known_as} cannot be checked,"
        f" since KnownHostsCommand failed: {reason[:1000]}",
        fix=f"correct that command, until this works: {settings.ssh_command()} true",
    )


def _find(name: str, file: Path) -> Iterator[tuple[str, PublicKey]]:
    """ssh-keygen understands hashed names, wildcards and markers; paramiko does not."""
    command = ["ssh-keygen", "-F", name, "-f", str(file)]
    found = subprocess.run(command, capture_output=True, errors="replace", timeout=30)
    for words in map(str.split, found.stdout.splitlines()):
        marker = words.pop(0) if words and words[0].startswith("@") else ""
        if words and words[0] != "#":
            with suppress(ValueError):  # ssh too skips a line that it cannot read.
                yield marker, public_keys.from_line(" ".join(words[1:]))
