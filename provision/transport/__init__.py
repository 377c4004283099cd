"""Run shell scripts on a host, over SSH or locally."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from provision.config.address import LOCAL, Address
from provision.config.secrets import Passwords
from provision.errors import BadInput
from provision.log import HostLog
from provision.transport import ssh_config
from provision.transport.connection import Connection
from provision.transport.local import LocalConnection
from provision.transport.ssh_config import SshSettings

if TYPE_CHECKING:
    from provision.transport.hops import Bastion

_MOST_JUMPS = 8


class Connector:
    """Opens the connections of one run, which share its passwords and bastions."""

    def __init__(self, passwords: Passwords) -> None:
        self.passwords = passwords
        self._resolve_jump = cache(ssh_config.resolve)
        self._bastions: dict[tuple[SshSettings, ...], Bastion] = {}
        self._lock = threading.RLock()

    def connect(
        self,
        address: str,
        config_file: str | None,
        log: HostLog,
        timeout: int,
        options: Sequence[str] = (),
    ) -> Connection:
        if address == LOCAL:
            return LocalConnection(self.passwords, log, timeout)
        settings = ssh_config.resolve(Address.parse(address), config_file, tuple(options))

        from provision.transport.hops import Hop  # Fabric takes 0.2 s to import.
        from provision.transport.ssh import SshConnection

        with self._lock:
            via = self._bastion(self._route(settings))
        hop = Hop(settings, self.passwords, via)
        return SshConnection(hop, self.passwords, log, timeout)

    def close(self) -> None:
        for bastion in reversed(list(self._bastions.values())):
            bastion.close()

    def _route(self, settings: SshSettings, depth: int = 0) -> tuple[SshSettings, ...]:
        """Every jump in order. As in ssh, only the first follows its own jumps."""
        if depth > _MOST_JUMPS:
            raise BadInput(f"ProxyJump loops at {settings.address.host}")
        hops = [self._resolve_jump(jump, settings.config_file) for jump in settings.jumps]
        return (*self._route(hops[0], depth + 1), *hops) if hops else ()

    def _bastion(self, route: tuple[SshSettings, ...]) -> "Bastion | None":
        from provision.transport.hops import Bastion

        if route and route not in self._bastions:
            via = self._bastion(route[:-1])
            self._bastions[route] = Bastion(route[-1], self.passwords, via)
        return self._bastions.get(route)
