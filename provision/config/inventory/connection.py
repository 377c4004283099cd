"""How to reach a host, from its variables."""

import getopt
import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from provision.config.address import LOCAL, Address
from provision.config.inventory.tree import Tree
from provision.config.inventory.variables import (
    CONNECTION,
    HOST,
    KEY_FILE,
    PORT,
    SSH_ARGUMENTS,
    USER,
    Variable,
    Variables,
    first_set,
)

_OVER_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh", "libssh")
_SSH_FLAGS = "1246AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
_AS_OPTION = {"-l": "User", "-p": "Port"}


def address(name: str, variables: Variables, tree: Tree) -> str | None:
    """None for a host that SSH does not reach, such as a switch or a Windows machine."""
    if connection := first_set(variables, CONNECTION):
        kind = connection.text().rpartition(".")[2]
        if kind == "local":
            return LOCAL
        if kind not in _OVER_SSH:
            remark = f"hosts with {CONNECTION}={kind}, such as {name}, are left out"
            tree.note(f"connection {kind}", connection.origin, remark)
            return None
    named = given = Address.parse(name)
    origin = tree.hosts[name].origin
    if host := first_set(variables, *HOST):
        text, origin = host.text(), host.origin
        with origin.blamed():
            given = Address.parse(text)
    if tree.is_ansible and given.host == LOCAL:
        raise origin.error(
            "to Ansible, local is a remote host's name, and to us it is this machine",
            fix=f"set {CONNECTION}=local, or give the host's full name in ansible_host",
        )
    user, port = _user(variables), _port(variables)
    if tree.is_ansible:
        user, port = user or given.user or named.user, port or given.port
    else:
        user, port = given.user or named.user or user, given.port or named.port or port
    if given.host == LOCAL:
        return LOCAL
    bracketed = f"[{given.host}]" if ":" in given.host else given.host
    text = (f"{user}@" if user else "") + bracketed + (f":{port}" if port else "")
    with origin.blamed():
        Address.parse(text)
    return text


def _user(variables: Variables) -> str | None:
    user = first_set(variables, *USER)
    if user and not re.fullmatch(r"\w[\w.@\\-]*", user.text()):
        raise user.origin.error(f"{user.label} is not a user's name")
    return user.text() if user else None


def _port(variables: Variables) -> int | None:
    port = first_set(variables, *PORT)
    # A leading zero is refused, since YAML would read 022 as 18.
    if port and not (re.fullmatch(r"[1-9][0-9]{0,4}", port.text()) and int(port.text()) < 65536):
        raise port.origin.error(f"{port.label} must be from 1 to 65535, with no leading zero")
    return int(port.text()) if port else None


def ssh_options(variables: Variables, tree: Tree) -> tuple[str, ...]:
    options = []
    if key := first_set(variables, *KEY_FILE):
        folder = Path() if tree.is_ansible else key.origin.file.parent
        path = os.path.expanduser(key.text())  # noqa: PTH111 (Path's raises on a bad ~user)
        options += ["-i", str((folder / path).absolute())]
    for name in SSH_ARGUMENTS:
        if arguments := first_set(variables, name):
            options += _route(arguments, tree)
    return tuple(options)


def _route(arguments: Variable, tree: Tree) -> Iterator[str]:
    """Those of ssh's arguments that decide where it goes and how it logs in."""
    try:
        flags = _flags(arguments.text())
    except (ValueError, getopt.GetoptError):
        raise arguments.origin.error(f"{arguments.label} is not a list of ssh options") from None
    for flag, value in flags:
        if flag in ("-o", "-J", "-i"):
            yield from (flag, value)
        elif flag in _AS_OPTION:
            yield from ("-o", f"{_AS_OPTION[flag]}={value}")
        elif value:
            hint = ": give that file as --ssh-config" if flag == "-F" else ""
            tree.note(flag, arguments.origin, f"{flag} in {arguments.label} is ignored{hint}")


@lru_cache
def _flags(text: str) -> list[tuple[str, str]]:
    flags, mismatch = getopt.getopt(shlex.split(text), _SSH_FLAGS)
    if mismatch:
        raise ValueError
    return flags
