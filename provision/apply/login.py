"""Store the NGC key with `docker login`, which keeps other logins and uses credential helpers."""

import shlex

from provision.errors import Failed
from provision.facts import registry
from provision.facts.docker import DOCKER
from provision.facts.ngc import USER_NAME
from provision.steps.changes import Login, Logout
from provision.transport.connection import Connection

# Any command loads the file. After a failure, docker only warns, and then writes a new one over it.
_LOAD_CONFIG = """
file=${DOCKER_CONFIG:-$HOME/.docker}/config.json
[ -e "$file" ] || exit 0
said=$(docker --host unix:///nonexistent version 2>&1 | grep -iE '(loading|parsing) config file')
[ -z "$said" ] || printf '%s\\n%s\\n' "$file" "${said##*: }"
"""


def log_in(connection: Connection, login: Login) -> None:
    _require_readable_config(connection, login.user)
    arguments = shlex.join(["login", "--username", USER_NAME, "--password-stdin", login.registry])
    key, name = login.ngc_key, f"key from {login.ngc_key.origin}"
    gate = connection.passwords.gate(f"the {name} for {login.registry}")
    with gate.trial(lambda error: error.cause == "ngc-unauthorized"):
        result = connection.run(f"{DOCKER} {arguments}", user=login.user, stdin=key.value.encode())
        if not result.ok:
            raise registry.login_error(result.error_tail, login.registry, name)


def log_out(connection: Connection, logout: Logout) -> None:
    script = f"{DOCKER} logout {shlex.quote(logout.registry)}"
    _require_readable_config(connection, logout.user)
    connection.require(logout.summary, script, user=logout.user)


def _require_readable_config(connection: Connection, user: str) -> None:
    if said := connection.run(_LOAD_CONFIG, user=user).stdout.strip():
        file, _, fault = said.partition("\n")
        aside = shlex.join(["sudo", "mv", file, f"{file}.broken"])
        raise Failed(
            f"Docker cannot read {file}, and would overwrite it, so it is left as it is: {fault}",
            fix=f"correct it; or give up the logins in it, with: {aside}",
        )
