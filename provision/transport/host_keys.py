"""Decide whether a server is the host that it claims to be. Fabric alone accepts any key."""

from ipaddress import ip_address
from pathlib import Path

import paramiko

from provision.errors import HostKeyRefused
from provision.terminal import Terminal
from provision.transport import algorithms, host_certificates, known_hosts, public_keys, revocation
from provision.transport.known_hosts import AUTHORITY, REVOKED, KnownHost
from provision.transport.public_keys import CERTIFICATE, PublicKey
from provision.transport.ssh_config import SshSettings, known_name

_UNCHECKED = ("false", "no", "off")  # StrictHostKeyChecking, as versions of `ssh -G` print it.


class HostKeyPolicy(paramiko.MissingHostKeyPolicy):
    """paramiko is given no known hosts, so every key comes here."""

    def __init__(self, settings: SshSettings, terminal: Terminal) -> None:
        self.peer: str | None = None  # The server's address, when no proxy is in between.
        self._settings = settings
        self._terminal = terminal
        self._stored = list(known_hosts.in_files(settings, settings.known_as))

    def known_algorithms(self) -> set[str]:
        """Those to ask the server for first. A key's certificate counts, as it may be revoked."""
        settings = self._settings
        entries = self._stored + known_hosts.from_command(settings, settings.known_as, "ORDER")
        known = {name for entry in entries if not entry.marker for name in entry.key.algorithms}
        has_authority = any(entry.marker == AUTHORITY for entry in entries)
        certified = algorithms.PLAIN_KEYS if has_authority else known
        return known | {name + CERTIFICATE for name in certified}

    def missing_host_key(
        self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey
    ) -> None:
        settings, name = self._settings, self._settings.known_as
        try:
            offered = public_keys.verified(key)
        except ValueError as error:
            raise HostKeyRefused(f"the certificate of {name} cannot be read: {error}") from None
        entries = self._stored + known_hosts.from_command(settings, name, "HOSTNAME", offered)
        self._require_not_revoked(offered, entries)
        self._require_strong(offered)
        note = ""
        if any(entry.marker == AUTHORITY and entry.key == offered.signer for entry in entries):
            if not (problem := host_certificates.find_problem(offered, settings)):
                return
            note = f". Its certificate {problem}"
        # As in ssh, a certificate that is of no use leaves the key to be judged by itself.
        self._require_strong(offered.plain, note)
        if other := _conflicting_entry(offered.plain, entries):
            raise _changed(f"the host key of {name} has changed", offered, other, note)
        self._require_same_at_address(offered.plain)
        if all(entry.marker for entry in entries):
            self._accept_new(offered.plain, note)

    def _require_not_revoked(self, key: PublicKey, entries: list[KnownHost]) -> None:
        marked = (entry for entry in entries if entry.marker == REVOKED)
        sources = [entry.source for entry in marked if key.is_revoked_with(entry.key)]
        sources += [str(f) for f in self._settings.revoked_host_keys if revocation.revokes(f, key)]
        if sources:
            what = ", its certificate or its authority" if key.signer else ""
            raise HostKeyRefused(
                f"the host key of {self._settings.known_as} ({key.fingerprint}){what}"
                f" is revoked by {sources[0]}",
                fix="ask whoever revoked it; the host needs a new key or certificate",
            )

    def _require_strong(self, key: PublicKey, note: str = "") -> None:
        allowed = self._settings.algorithms
        if problem := algorithms.why_not_allowed(key, allowed.host_keys, allowed.least_rsa_bits):
            raise HostKeyRefused(
                f"the host key of {self._settings.known_as} {problem}{note}",
                fix="give the host a key that ssh_config allows, or change that option for it",
            )

    def _require_same_at_address(self, key: PublicKey) -> None:
        settings, peer = self._settings, self.peer
        if not (settings.check_host_ip and peer) or ip_address(peer).is_loopback:
            return
        if peer == settings.hostname:
            return
        name = known_name(peer, settings.port)
        entries = [*known_hosts.in_files(settings, name)]
        entries += known_hosts.from_command(settings, name, "ADDRESS", key)
        if other := _conflicting_entry(key, entries):
            what = f"CheckHostIP finds another key for {peer}, the address of {settings.hostname}"
            refusal = _changed(what, key, other)
            if settings.strict_host_keys not in _UNCHECKED:
                raise refusal
            self._terminal.say(settings.address.host, str(refusal))

    def _accept_new(self, key: PublicKey, note: str) -> None:
        settings, name = self._settings, self._settings.known_as
        if not self._may_accept_new(key):
            accept = settings.ssh_command("-o", "StrictHostKeyChecking=accept-new")
            raise HostKeyRefused(
                f"the host key of {name} is not known: it offers {key.fingerprint}{note}",
                fix=f"if its console shows that fingerprint: {accept} true",
            )
        file = next(iter(settings.user_known_hosts), Path("/dev/null"))
        self._stored.append(KnownHost("", key, name, file))  # For reconnections, even if not saved.
        try:
            known_hosts.save(settings, file, key)
        except OSError as error:
            self._terminal.say(name, f"could not save the host key: {error}")

    def _may_accept_new(self, key: PublicKey) -> bool:
        settings = self._settings
        if settings.strict_host_keys != "ask":
            return settings.strict_host_keys in ("accept-new", *_UNCHECKED)
        if settings.batch_mode or not self._terminal.can_ask:
            return False
        answer = self._terminal.ask(
            f"{settings.address.host} ({settings.known_as}) is not a known host.\n"
            f"Its {key.kind} key fingerprint is {key.fingerprint}.\n"
            "Are you sure you want to continue connecting (yes/no)? "
        )
        return answer.lower() in ("yes", "y") or answer == key.fingerprint


def _conflicting_entry(key: PublicKey, entries: list[KnownHost]) -> KnownHost | None:
    """A key that is on record, when the offered one is not."""
    plain = [entry for entry in entries if not entry.marker]
    return plain[0] if plain and all(entry.key != key for entry in plain) else None


def _changed(what: str, key: PublicKey, stored: KnownHost, note: str = "") -> HostKeyRefused:
    return HostKeyRefused(
        f"{what}: it now offers {key.fingerprint}, which is not the key in {stored.source}{note}",
        fix="if the host was reinstalled and its console shows that fingerprint: "
        + stored.how_to_forget,
        cause="ssh-host-key-changed",
    )
