"""The toolkit's place in Docker: its runtime, its hook, and CDI where both support that."""

from collections.abc import Iterator

from provision.errors import Refused
from provision.facts import Facts
from provision.facts.docker import TOOLKIT_FILES
from provision.facts.files import DAEMON_JSON
from provision.facts.services import DOCKER
from provision.steps import cdi, daemon_json, docker, docker_networks, docker_storage
from provision.steps.changes import Change, WriteBeforeApt, WriteFile
from provision.steps.daemon_json import RUNTIME
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step, docker_is_down

_GPUS_THROUGH_CDI = (29, 2)


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change]:
    playbook = desired.playbook
    daemon, as_default = facts.docker.daemon, playbook.toolkit.default_runtime
    in_effect = (
        daemon
        and RUNTIME in daemon.runtimes
        and (daemon.default_runtime == RUNTIME or not as_default)
    )
    # A stopped Docker is started after all this, and needs no second start.
    starts_early = facts.docker.running or not facts.docker.installed
    has_hook = facts.docker.has_toolkit and TOOLKIT_FILES not in facts.docker.started_before
    restarting = starts_early and not (in_effect and has_hook)
    flags = facts.services[DOCKER].command
    old = text = facts.files.get(DAEMON_JSON)
    # A file that has lost our runtime has lost CDI too, which dockerd has only until it restarts.
    was_replaced = bool(daemon and daemon.has_cdi) and RUNTIME not in (old or "")
    with_cdi = (restarting or was_replaced) and cdi.is_supported(facts)  # Not worth a restart.
    if "--add-runtime" not in flags and not (as_default and "--default-runtime" in flags):
        first = docker_storage.settings(facts, playbook) | docker_networks.settings(facts, playbook)
        adds_cdi = with_cdi and "--feature" not in flags
        text = daemon_json.with_runtime(old, as_default, adds_cdi, first)
        if text != old and first:
            why = "place Docker's data and networks before it starts, and register NVIDIA's runtime"
            yield WriteBeforeApt(DAEMON_JSON, text, old, why=why)
        elif text != old:
            yield WriteFile(DAEMON_JSON, text, old, why="register NVIDIA's runtime")
    elif daemon and not in_effect:
        raise Refused(
            "dockerd's runtimes are set by flags in its systemd unit, and not as the playbook asks",
            fix=f"move those flags to {DAEMON_JSON}; see them with: systemctl cat docker",
            cause="docker-flag-and-json-conflict",
        )
    if restarting or text != old or not facts.docker.running:
        daemon_json.require_no_clash(text, flags)
    if restarting:
        yield docker.restart("dockerd looks for NVIDIA's hook only when it starts")


def gpus_flag_uses_hook(facts: Facts) -> bool:
    """Whether the next container that is started with --gpus gets them from the prestart hook."""
    daemon = facts.docker.daemon
    if not daemon or not cdi.toolkit_is_current(facts):
        return True
    if daemon.default_runtime == RUNTIME and not facts.diagnostics.runtime_is_legacy:
        return False  # It takes the hook out, and lists the devices itself.
    has_seen_toolkit = TOOLKIT_FILES not in facts.docker.started_before
    uses_cdi = daemon.is_at_least(*_GPUS_THROUGH_CDI) and daemon.has_cdi and has_seen_toolkit
    return not (uses_cdi and facts.cdi.resolves("all"))


_FACTS = ["docker", "packages", "services", "system"]
STEP = Step("toolkit", plan, _FACTS, [DAEMON_JSON], {"disks": docker_is_down}, needs_docker=True)
