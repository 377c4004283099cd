"""Where the NGC key and passwords come from. None of them is ever a flag."""

import os
import re
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from provision.config.credential_gate import CredentialGate
from provision.config.text import decode, read_text
from provision.errors import BadInput
from provision.redaction import conceal
from provision.terminal import Terminal

NGC_VARIABLES = ("NGC_CLI_API_KEY", "NGC_API_KEY", "NGC_APP_KEY")  # In the NGC CLI's order.
SUDO_VARIABLE = "GPU_PROVISION_SUDO_PASSWORD"
SSH_VARIABLE = "GPU_PROVISION_SSH_PASSWORD"
_KEY_LIMIT = 4096


@dataclass(frozen=True)
class NgcKey:
    value: str = field(repr=False)
    origin: str


def find_ngc_key(from_stdin: bool, terminal: Terminal) -> NgcKey | None:
    if from_stdin:
        if sys.stdin.isatty():
            key = ask_ngc_key(terminal, "NGC API key: ")
        else:
            key = _key(decode(sys.stdin.buffer.read(2 * _KEY_LIMIT + 4)), "standard input")
        if key is None:
            raise BadInput("--key-stdin was given, but standard input holds no key")
        return key
    for variable in NGC_VARIABLES:
        if key := _key(os.environ.get(variable, ""), f"${variable}"):
            return key
    return _from_ngc_config()


def ask_ngc_key(terminal: Terminal, prompt: str) -> NgcKey | None:
    return _key(terminal.ask_secret(prompt), "the prompt") if terminal.can_ask else None


def _from_ngc_config() -> NgcKey | None:
    path = Path(os.environ.get("NGC_CLI_HOME") or Path.home()) / ".ngc" / "config"
    if not path.exists():
        return None
    # Not configparser: its errors quote the offending line, which may hold the key.
    current = re.search(r"(?ms)^[^\S\n]*\[CURRENT\](.*?)(?=^[^\S\n]*\[|\Z)", read_text(path))
    found = current and re.search(r"(?mi)^[ \t]*apikey[ \t]*[=:](.*)$", current[1])
    if not found or found[1].strip() == "no-apikey":
        return None
    return _key(found[1], str(path))


def _key(text: str, origin: str) -> NgcKey | None:
    value = conceal(text.strip().strip("\"'"))
    if len(value) > _KEY_LIMIT or not re.fullmatch(r"[!-~]*", value):
        raise BadInput(f"the NGC key from {origin} is not one word of printable ASCII")
    return NgcKey(value, origin) if value else None


class Passwords:
    """Each password is asked for once, and then serves every host and reconnection."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self._known: dict[str, str] = {}
        self._turn = threading.Lock()
        self._gates: dict[str, CredentialGate] = {}

    def gate(self, secret_name: str) -> CredentialGate:
        return self._gates.setdefault(secret_name, CredentialGate(secret_name))

    def sudo(self, may_ask: bool = True) -> str | None:
        return self.get("sudo password: ", SUDO_VARIABLE, may_ask)

    def get(self, prompt: str, variable: str = "", may_ask: bool = True) -> str | None:
        with self._turn:
            if prompt not in self._known:
                if os.environ.get(variable):
                    self._known[prompt] = conceal(os.environ[variable])
                elif may_ask and self.terminal.can_ask:
                    self._known[prompt] = conceal(self.terminal.ask_secret(prompt))
            return self._known.get(prompt) or None

    def forget(self, prompt: str) -> None:
        with self._turn:
            self._known.pop(prompt, None)
