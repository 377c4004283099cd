"""Open one SSH connection, directly or through a bastion that many hosts share."""

import logging
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import Any

import fabric
import paramiko

from provision.config.secrets import Passwords
from provision.errors import Unreachable
from provision.transport import algorithms, links
from provision.transport.authentication import Authentication
from provision.transport.host_keys import HostKeyPolicy
from provision.transport.links import LINK_ERRORS
from provision.transport.ssh_config import SshSettings

CONNECT_TIMEOUT = 15

# Without a handler, paramiko's thread prints a traceback for errors that we report ourselves.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class Hop:
    transport: paramiko.Transport

    def __init__(self, settings: SshSettings, passwords: Passwords, via: "Bastion | None") -> None:
        self.settings = settings
        self._passwords = passwords
        self._via = via
        self._policy = HostKeyPolicy(settings, passwords.terminal)
        self._opened = ExitStack()

    def close(self) -> None:
        self._opened.pop_all().close()

    def open(self, timeout: int, may_ask: bool) -> None:
        self.close()
        settings, proxy = self.settings, None
        seconds = settings.connect_timeout or min(CONNECT_TIMEOUT, timeout)
        where = (settings.hostname, settings.port)
        for note in settings.ignored:
            self._passwords.terminal.note_once(settings.address.host, note)
        transport = algorithms.transport(settings, self._policy.known_algorithms())
        with ExitStack() as opened:
            try:
                link: Any
                if self._via:
                    bastion = self._via.connect(timeout, may_ask)
                    channel = bastion.open_channel("direct-tcpip", where, ("", 0), timeout=seconds)
                    link = opened.enter_context(closing(links.Tunnel(channel)))
                elif settings.proxy_command:
                    proxy = links.ProxyCommand(settings.proxy_command)
                    link = opened.enter_context(closing(proxy)).link
                else:
                    link = opened.enter_context(links.tcp(*where, seconds))
                    self._policy.peer = link.getpeername()[0]
                connection = self._new_connection(link, transport, seconds, timeout, may_ask)
                opened.callback(close_quietly, connection.client)
                if not self._via:  # An EOF that crosses a channel's close ends the bastion's login.
                    opened.callback(_hang_up, link)
                connection.open()
            except LINK_ERRORS as error:
                reason = (proxy and proxy.error_tail()) or _explain(error, seconds)
                raise algorithms.negotiation_error(error, settings) or Unreachable(
                    f"cannot reach {settings.hostname} port {settings.port}: {reason}",
                    fix=f"check that the host is up, with: {settings.ssh_command('-v')} true",
                ) from None
            self.transport = connection.transport
            self.transport.set_keepalive(30)  # Keeps firewalls from dropping a quiet link.
            self._opened = opened.pop_all()

    def _new_connection(
        self,
        link: Any,
        transport: type[paramiko.Transport],
        seconds: int,
        timeout: int,
        may_ask: bool,
    ) -> Any:
        settings = self.settings
        connection = fabric.Connection(
            settings.hostname,
            settings.user,
            settings.port,
            config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()),
            connect_timeout=seconds,
            connect_kwargs={
                "sock": link,
                "banner_timeout": seconds + 5,  # Never races the timeout above.
                "auth_timeout": max(timeout, 60),
                "transport_factory": transport,
                "auth_strategy": Authentication(settings, self._passwords, may_ask),
            },
        )
        connection.client.set_missing_host_key_policy(self._policy)
        return connection


class Bastion(Hop):
    """One login serves every host: sshd drops a crowd of them, and each may want a code."""

    def __init__(self, settings: SshSettings, passwords: Passwords, via: "Bastion | None") -> None:
        super().__init__(settings, passwords, via)
        self._lock = threading.Lock()
        self._failure: Unreachable | None = None
        self._failed_at = 0.0

    def connect(self, timeout: int, may_ask: bool) -> paramiko.Transport:
        arrived = time.monotonic()
        with self._lock:
            if hasattr(self, "transport") and self.transport.is_active():
                return self.transport
            # Those who queued behind an attempt share its failure, and a refusal is final.
            if (failure := self._failure) and (self._failed_at > arrived or failure.cause):
                raise type(failure)(str(failure), fix=failure.fix, cause=failure.cause)
            try:
                self.open(timeout, may_ask)
            except Unreachable as error:
                self._failure, self._failed_at = error, time.monotonic()
                raise
            return self.transport


def _hang_up(link: socket.socket) -> None:
    """Wakes paramiko's thread, for which closing would otherwise wait up to 0.1 s."""
    with suppress(*LINK_ERRORS):
        link.shutdown(socket.SHUT_RDWR)


def _explain(error: Exception, seconds: int) -> str:
    if isinstance(error, TimeoutError) or str(error) == "No existing session":
        return f"no answer in {seconds} s"
    return getattr(error, "strerror", None) or str(error) or "the connection was closed"


def close_quietly(resource: paramiko.SSHClient | paramiko.Channel) -> None:
    with suppress(*LINK_ERRORS):
        resource.close()
