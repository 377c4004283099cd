"""The keys in the user's ssh-agent."""

import socket
from contextlib import suppress

import paramiko
from paramiko.agent import AgentKey, AgentSSH
from paramiko.pkey import PublicBlob


class Agent(AgentSSH):
    """paramiko's own agent class ignores IdentityAgent."""

    def __init__(self, path: str | None) -> None:
        super().__init__()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(60)  # An agent may wait for a touch or a confirmation.
        if path:
            with suppress(OSError, paramiko.SSHException):
                self._socket.connect(path)
                self._connect(self._socket)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._socket.close()


class AgentKeyWithCertificate(AgentKey):
    """paramiko drops the certificate from a key in the agent; this sends it whole."""

    def asbytes(self) -> bytes:
        return self.blob

    def __init__(self, agent: paramiko.Agent, blob: bytes) -> None:
        super().__init__(agent, blob)
        if "-cert-" in self.name:
            self.public_blob = PublicBlob(self.name, blob)  # type: ignore[assignment]
