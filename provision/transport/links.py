"""The byte stream under an SSH connection: TCP, a bastion's channel, or a ProxyCommand."""

import os
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import Any

import paramiko

LINK_ERRORS = (OSError, EOFError, paramiko.SSHException)
# TCP notices a dead peer after about a minute. paramiko's own keepalive never does.
_KEEPALIVE = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 60_000}


def tcp(hostname: str, port: int, timeout: int) -> socket.socket:
    link = socket.create_connection((hostname, port), timeout)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Saves 40 ms on every command.
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return link


class Tunnel:
    """paramiko lets a close overtake data, for which sshd ends the login that all hosts share."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._lock = threading.Lock()

    def send(self, data: bytes) -> int:
        with self._lock:
            return self._channel.send(data)

    def close(self) -> None:
        with self._lock, suppress(*LINK_ERRORS):  # The bastion may have gone first.
            self._channel.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)


class ProxyCommand:
    """Unlike paramiko's, this runs under a shell as ssh's does, and notices when it exits."""

    def __init__(self, command: str) -> None:
        self.link, theirs = socket.socketpair()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._child = subprocess.Popen(
                [os.environ.get("SHELL") or "/bin/sh", "-c", f"exec {command}"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
            )

    def error_tail(self) -> str:
        self._errors.seek(0)
        return self._errors.read(1000).decode(errors="replace").strip()

    def close(self) -> None:
        self.link.close()
        self._child.terminate()
        try:
            self._child.wait(2)
        except subprocess.TimeoutExpired:
            self._child.kill()
        self._errors.close()
