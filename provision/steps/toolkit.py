"""The NVIDIA container toolkit's packages."""

from collections.abc import Iterator

from packaging.version import Version

from provision.facts import Facts
from provision.steps import package_families, sources
from provision.steps.changes import Change, Install, Note, Remove
from provision.steps.desired_state import DesiredState
from provision.steps.step import Step

TOOLKIT, NVIDIA_DOCKER = "nvidia-container-toolkit", "nvidia-docker2"


def plan(facts: Facts, desired: DesiredState) -> Iterator[Change | Note]:
    wanted, packages = desired.playbook.toolkit, facts.packages
    repository = sources.repository("toolkit", facts, desired.playbook)
    migrating = wanted.package == TOOLKIT and NVIDIA_DOCKER in packages
    minimum, version = wanted.minimum_version, packages.toolkit
    too_old = bool(minimum and version and Version(version) < Version(minimum))
    if migrating or too_old:
        package_families.require_free(facts, package_families.TOOLKIT, "the toolkit must change")
    if migrating or too_old or not facts.docker.has_toolkit:
        why = f"replace version {version}" if migrating or too_old else "give containers the GPUs"
        yield Install((TOOLKIT,), repository, at_least=minimum, why=why)
    if migrating:
        yield Remove((NVIDIA_DOCKER,), why="the toolkit replaces it")
        yield Note(f"never purge {NVIDIA_DOCKER}: that would delete /etc/docker/daemon.json")
    if wanted.package == NVIDIA_DOCKER and NVIDIA_DOCKER not in packages:
        yield Install((NVIDIA_DOCKER,), repository, why="the playbook asks for it")
        yield Note(f"{NVIDIA_DOCKER} 2.14 has no nvidia-docker command: use --runtime=nvidia")


STEP = Step("toolkit", plan, ["docker", "packages", "system"])
