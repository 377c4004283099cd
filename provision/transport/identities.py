"""The private keys to offer a server, in the order that `ssh` would."""

import copy
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import paramiko

from provision.config.secrets import Passwords
from provision.transport import algorithms, key_files, public_keys
from provision.transport.agent import Agent, AgentKeyWithCertificate
from provision.transport.ssh_config import SshSettings

_PASSPHRASE_TRIES = 3


class Identities:
    def __init__(self, settings: SshSettings, passwords: Passwords, may_ask: bool) -> None:
        self.left_out: list[str] = []  # Each key that was not offered, and why.
        self._settings = settings
        self._passwords = passwords
        self._may_ask = may_ask
        self._in_agent: set[bytes] = set()

    def __iter__(self) -> Iterator[paramiko.PKey]:
        """Lazy, so that a passphrase is asked for only when every other key has failed."""
        halves = {file: key_files.public_blobs(file) for file in self._settings.identity_files}
        yield from self._from_agent({blob for blobs in halves.values() for blob in blobs})
        locked = []
        for file, blobs in halves.items():
            try:
                yield from self._from_file(file)
            except key_files.Encrypted:
                if not blobs & self._in_agent:
                    locked.append(file)
            except key_files.Unreadable as reason:
                if not blobs & self._in_agent:
                    self._skip(file, reason)
        for file in locked:
            yield from self._with_passphrase(file)

    def _from_agent(self, named: set[bytes]) -> Iterator[paramiko.PKey]:
        with closing(Agent(self._settings.agent_socket)) as agent:
            for held in sorted(agent.get_keys(), key=lambda key: key.blob not in named):
                if held.blob in named or not self._settings.identities_only:
                    self._in_agent.add(held.blob)
                    if self._is_allowed(held.blob, "a key in the agent"):
                        yield AgentKeyWithCertificate(agent, held.blob)  # type: ignore[arg-type]

    def _from_file(self, file: Path, passphrase: str | None = None) -> Iterator[paramiko.PKey]:
        private = Path(str(file).removesuffix("-cert.pub"))
        key = key_files.private_key(private, passphrase)
        for certificate in (*self._settings.certificate_files, Path(f"{private}-cert.pub")):
            with suppress(OSError, ValueError):
                found = public_keys.from_line(certificate.read_text())
                is_its_own = found.signer and found.plain.blob == key.asbytes()
                if is_its_own and self._is_allowed(found.blob, str(certificate)):
                    certified = copy.copy(key)
                    certified.load_certificate(str(certificate))
                    yield certified
        if key.asbytes() not in self._in_agent and self._is_allowed(key.asbytes(), str(private)):
            yield key

    def _with_passphrase(self, file: Path) -> Iterator[paramiko.PKey]:
        prompt = f"Enter passphrase for key '{file}': "
        for _ in range(_PASSPHRASE_TRIES):
            if not (passphrase := self._passwords.get(prompt, may_ask=self._may_ask)):
                break
            try:
                yield from self._from_file(file, passphrase)
            except key_files.Encrypted:
                self._passwords.forget(prompt)
                continue
            except key_files.Unreadable as reason:
                self._skip(file, reason)
            return
        self.left_out.append(f"{file} needs its passphrase")

    def _is_allowed(self, blob: bytes, name: str) -> bool:
        allowed, key = self._settings.algorithms, public_keys.from_blob(blob)
        if problem := algorithms.why_not_allowed(key, allowed.user_keys, allowed.least_rsa_bits):
            self.left_out.append(f"{name} {problem}")
        return not problem

    def _skip(self, file: Path, reason: key_files.Unreadable) -> None:
        if isinstance(reason, key_files.Missing):
            if not file.match(".ssh/id_*"):  # `ssh -G` lists every default name.
                self.left_out.append(f"{file} does not exist")
        elif key_files.is_public(file):
            self.left_out.append(f"{file} is a public key, which the agent does not hold")
        else:
            self.left_out.append(note := f"{file} cannot be read: {reason}")
            self._passwords.terminal.note_once(self._settings.address.host, note)
