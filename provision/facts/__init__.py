"""Read: each subject is a few shell commands beside the parser of their output."""

from contextlib import suppress
from typing import Any

from provision.facts import (
    accounts,
    activity,
    banner,
    boot,
    cdi,
    client,
    clues,
    containers,
    daemons,
    dependencies,
    disks,
    docker,
    driver,
    files,
    hardware,
    health,
    images,
    journal,
    kernel_log,
    kernel_modules,
    load,
    module_options,
    neighbours,
    network,
    ngc,
    nvidia_smi,
    nvlink,
    occupancy,
    packages,
    processes,
    reservations,
    secure_boot,
    services,
    sessions,
    system,
    traffic,
    upkeep,
)
from provision.facts.containers import Container
from provision.facts.processes import Process
from provision.facts.subject import Subject, UnknownFact


class Facts:
    """A host at one moment. A subject that could not be read raises `UnknownFact` when used."""

    accounts = accounts.SUBJECT
    activity = activity.SUBJECT
    apt_check = daemons.APT_CHECK
    banner = banner.SUBJECT
    boot = boot.SUBJECT
    cdi = cdi.SUBJECT
    client = client.SUBJECT
    clues = clues.SUBJECT
    computing = occupancy.COMPUTING
    containers = containers.SUBJECT
    daemons = daemons.SUBJECT
    dependencies = dependencies.SUBJECT
    disks = disks.SUBJECT
    docker = docker.SUBJECT
    driver = driver.SUBJECT
    files = files.SUBJECT
    hardware = hardware.SUBJECT
    health = health.SUBJECT
    images = images.named(())
    journal = journal.SUBJECT
    kernel_log = kernel_log.SUBJECT
    kernel_modules = kernel_modules.SUBJECT
    links = nvlink.LINKS
    load = load.SUBJECT
    module_options = module_options.SUBJECT
    neighbours = neighbours.SUBJECT
    network = network.SUBJECT
    ngc = ngc.SUBJECT
    nvidia_smi = nvidia_smi.SUBJECT
    occupancy = occupancy.SUBJECT
    toolkit = packages.TOOLKIT  # Before the next line, which hides the module.
    packages = packages.SUBJECT
    processes = processes.SUBJECT
    reservations = reservations.SUBJECT
    secure_boot = secure_boot.SUBJECT
    services = services.SUBJECT
    sessions = sessions.SUBJECT
    system = system.SUBJECT
    topology = nvlink.TOPOLOGY
    traffic = traffic.SUBJECT
    upkeep = upkeep.SUBJECT

    def __init__(self, **by_subject: object) -> None:
        self.by_subject = by_subject

    def container_of(self, process: Process) -> Container | None:
        """None also when Docker would not say, so use this only to name the work."""
        with suppress(UnknownFact):
            return next((each for each in self.containers if each.id == process.container), None)
        return None

    def __or__(self, newer: "Facts") -> "Facts":
        return Facts(**self.by_subject | newer.by_subject)


SUBJECTS: dict[str, Subject[Any]] = {
    name: value for name, value in vars(Facts).items() if isinstance(value, Subject)
}
