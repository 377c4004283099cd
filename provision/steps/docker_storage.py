"""Where a new Docker keeps its data. An existing store is never moved."""

import json
import shlex
from collections.abc import Iterator

from provision.config.playbook import Playbook
from provision.errors import Refused
from provision.facts import Facts
from provision.facts.disks import CONTAINERD_STORE, DOCKER_STORE
from provision.facts.files import CONTAINERD_CONFIG
from provision.steps.changes import HEADER, Change, Note, WriteBeforeApt
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step


def stores(facts: Facts, playbook: Playbook) -> tuple[str, str]:
    """dockerd's directory and containerd's, as they will be."""
    disks = facts.disks
    if _may_place(facts, playbook):
        return _wanted(playbook)
    if _may_follow_docker(facts):
        return disks.docker_store, beside_docker(facts)
    return disks.docker_store, disks.containerd_store


def settings(facts: Facts, playbook: Playbook) -> dict[str, object]:
    """For daemon.json."""
    return {"data-root": _wanted(playbook)[0]} if _may_place(facts, playbook) else {}


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change | Note]:
    playbook = desired.playbook
    if facts.docker.installed and not playbook.docker.storage:
        return
    disks, (docker, containerd) = facts.disks, stores(facts, playbook)
    if playbook.docker.storage and docker != _wanted(playbook)[0]:
        yield Note(f"Docker's data stays in {docker}: setup never moves it")
    if containerd != disks.containerd_store:
        if facts.files.get(CONTAINERD_CONFIG) is not None:
            raise Refused(
                f"{CONTAINERD_CONFIG} is already there, and keeps images outside docker.storage",
                fix=f'set root = "{containerd}" at the top of that file',
            )
        # This takes the place of the packaged file, whose one setting is the first.
        text = f'{HEADER}disabled_plugins = ["cri"]\n{_root_line(containerd)}\n'
        why = f"from Docker 29, images land in containerd's root, so that goes to {containerd}"
        yield WriteBeforeApt(CONTAINERD_CONFIG, text, None, why=why)
    elif images_are_elsewhere(facts):
        yield Note(f"{why_elsewhere(facts)}; {how_to_move(facts)}")


def images_are_elsewhere(facts: Facts) -> bool:
    """Someone gave Docker a disk, and containerd, which has the images, is still where it was."""
    disks, daemon = facts.disks, facts.docker.daemon
    if facts.docker.installed and not (daemon and daemon.uses_containerd_store):
        return False
    if disks.containerd_store != CONTAINERD_STORE:
        return False
    if disks.docker_store != DOCKER_STORE:
        return True
    docker, containerd = disks.by_place[DOCKER_STORE], disks.by_place[CONTAINERD_STORE]
    return docker.mount != containerd.mount and docker.free > 2 * containerd.free


def why_elsewhere(facts: Facts) -> str:
    return (
        f"Docker's data-root is {facts.disks.docker_store}, which does not cover containerd's"
        f" store: from Docker 29, images land in {facts.disks.containerd_store}"
    )


def how_to_move(facts: Facts) -> str:
    target = beside_docker(facts)
    line = shlex.quote(_root_line(target))
    return f"""to move them, when no container is running:
    sudo systemctl stop docker.socket docker containerd
    sudo cp -aT {CONTAINERD_STORE} {shlex.quote(target)}
    sudo mkdir -p /etc/containerd && echo | sudo tee -a {CONTAINERD_CONFIG}
    sudo sed -i.bak -e 1i{line} -e '/^root *=/d' {CONTAINERD_CONFIG}
    sudo systemctl start containerd docker
and once `docker images` lists them all, empty {CONTAINERD_STORE}"""


def beside_docker(facts: Facts) -> str:
    """Inside Docker's own directory, where the one beside it would be on another disk."""
    disks = facts.disks
    beside, inside = disks.places_near_docker
    is_same_disk = disks.by_place[beside].mount == disks.by_place[disks.docker_store].mount
    return beside if is_same_disk else inside


def _root_line(folder: str) -> str:
    return f"root = {json.dumps(folder, ensure_ascii=False)}"


def _may_follow_docker(facts: Facts) -> bool:
    """Never for a containerd that someone has used or configured."""
    is_new = facts.files.get(CONTAINERD_CONFIG) is None and not facts.docker.installed
    is_unused = facts.disks.containerd_store not in facts.disks.used_stores
    return is_new and is_unused and images_are_elsewhere(facts)


def _wanted(playbook: Playbook) -> tuple[str, str]:
    folder = playbook.docker.storage.rstrip("/")
    return f"{folder}/docker", f"{folder}/containerd"


def _may_place(facts: Facts, playbook: Playbook) -> bool:
    if not playbook.docker.storage or facts.docker.installed:
        return False
    return {*facts.disks.used_stores} <= {*_wanted(playbook)}


STEP = Step(
    "docker",
    plan,
    ["docker"],
    [CONTAINERD_CONFIG],
    {"disks": lambda facts, playbook: playbook.docker.storage or not facts.docker.running},
    needs_docker=True,
)
