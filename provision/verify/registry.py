"""Try the stored key, and the playbook's images, against the registry."""

import shlex
from dataclasses import dataclass

from provision.config.playbook import Playbook
from provision.facts.docker import DOCKER
from provision.facts.gather import gather
from provision.images import manifests
from provision.transport.process import Result, Runner

# With no arguments, `docker login` tries the stored key. It also rewrites the file, so it gets
# a private copy, in memory. A pull would prove nothing, since NGC's own images are public.
_TRY_STORED_KEY = """
home=${{DOCKER_CONFIG:-$HOME/.docker}}
copy=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d) || exit
trap 'rm -rf "$copy"' EXIT
trap 'exit 1' HUP PIPE
cp "$home/config.json" "$copy" && {docker} --config "$copy" login {registry}
"""


@dataclass(frozen=True)
class LoginProbe:
    user: str
    attempt: Result | None  # None when no key is stored.


@dataclass(frozen=True)
class AccessProbe:
    refusals: dict[str, str]  # By image.


def probe_login(runner: Runner, playbook: Playbook) -> LoginProbe:
    user = playbook.ngc.user or runner.user
    if not gather(runner, playbook, ["ngc"], user).ngc.exists:
        return LoginProbe(user, None)
    script = _TRY_STORED_KEY.format(docker=DOCKER, registry=shlex.quote(playbook.ngc.registry))
    return LoginProbe(user, runner.run(script, user=user, log_as="try the stored NGC key"))


def probe_access(runner: Runner, playbook: Playbook) -> AccessProbe:
    refusals = {}
    for image in playbook.ngc.images:
        asked = manifests.inspect(runner, image, playbook.network, playbook.ngc.user or None)
        # Before 23.0, the client cannot read an OCI manifest that it was allowed to fetch.
        if not asked.ok and "unsupported manifest" not in asked.error_tail:
            refusals[image] = asked.error_tail
    return AccessProbe(refusals)
