"""Where to look for a driver, and the candidates from each place, best first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from provision.catalog.repositories import Repository
from provision.config.playbook import Playbook
from provision.errors import Refused
from provision.facts import Facts
from provision.facts.sources import place
from provision.steps import kernel, sources
from provision.steps.available import AvailablePackages, any_of
from provision.steps.driver import dkms, fabric, packaging
from provision.steps.driver.candidate import Candidate
from provision.steps.driver.choice import DriverRequirements

_PACKAGING = {
    "ppa": packaging.ppa,
    "ubuntu": packaging.ubuntu,
    "cuda": packaging.cuda,
    "debian": packaging.debian,
}
_SERVES = {"ubuntu": ("ppa", "ubuntu", "cuda"), "debian": ("debian", "cuda")}


def in_order(facts: Facts, playbook: Playbook) -> list[list[Repository]]:
    """The first group that has a fitting driver is used. Within one, the best driver wins."""
    distribution, asked = facts.system.distribution, playbook.driver.source
    if asked == "auto":
        groups = _automatic(facts, playbook)
    elif asked in _SERVES[distribution]:
        groups = [[asked]]
    else:
        raise Refused(
            f"driver.source is {asked}, which has no packages for {facts.system.release}",
            fix=f"set it to auto, {', '.join(_SERVES[distribution])}",
        )
    return [[sources.repository(name, facts, playbook) for name in names] for names in groups]


def _automatic(facts: Facts, playbook: Playbook) -> list[list[str]]:
    own = facts.system.distribution
    if own == "ubuntu" and facts.secure_boot.enforced and not facts.hardware.has_nvswitch:
        return [["ubuntu"], ["ppa"]]
    # Its pin outranks the others, whose packages would then be mixed with its own.
    if sources.existing(facts, sources.repository("cuda", facts, playbook)):
        return [[own], ["cuda"]] if facts.secure_boot.enforced else [["cuda"], [own]]
    if own == "debian" or facts.hardware.has_nvswitch:
        return [[own], ["cuda"]]
    return [["ppa", "ubuntu"]]


def name_pattern(facts: Facts) -> str:
    """The names worth asking apt about, as an extended regular expression."""
    names = (*facts.system.kernels, *kernel.flavours(facts))
    return (
        "^((lib)?nvidia-|cuda-drivers|libcuda1$|libnvsdm|libxnvctrl|nvlsm$|gcc-[0-9]+$"
        "|firmware-nvidia|xserver-xorg-video-nvidia"
        f"|linux-(headers|modules-extra|modules-nvidia-.*)-{any_of(names)}$"
        f"|{any_of(kernel.package_names(facts, facts.system.kernels))}$)"
    )


def available_candidates(
    facts: Facts, playbook: Playbook, group: Sequence[Repository], available: AvailablePackages
) -> list[Candidate]:
    """In the group's order, which decides between equals."""
    desktop = playbook.driver.desktop or "xserver-xorg-core" in facts.packages
    candidates: list[Candidate] = []
    for repository in group:
        found = [*_PACKAGING[repository.name](facts, available, desktop)]
        if repository.name == "ubuntu" and len(group) > 1:
            # The PPA must also match the archive's packages of the same names.
            plain = packaging.ubuntu(facts, available, desktop, server=False)
            found += (each for each in plain if not _is_only_in(each, group[0]))
        if repository.url and not sources.only_the_hosts(facts, playbook):
            own = _places(repository)
            found = [each for each in found if all(own & {*part.places} for part in each.parts)]
        candidates += (replace(each, repository=repository) for each in found if each.parts)
    return candidates


def _is_only_in(candidate: Candidate, repository: Repository) -> bool:
    return any({*part.places} <= _places(repository) for part in candidate.parts)


def _places(repository: Repository) -> set[str]:
    return {place(url) for url in (repository.url, *repository.older_urls)}


def ranked(
    facts: Facts,
    requirements: DriverRequirements,
    candidates: list[Candidate],
    available: AvailablePackages,
) -> Iterator[Candidate]:
    """Each with all else that it needs. apt may still be unable to install one."""
    fitting = [each for each in candidates if requirements.is_met_by(each.module)]
    for candidate in sorted(fitting, key=lambda each: requirements.rank(each.module), reverse=True):
        if facts.hardware.has_nvswitch and not fabric.packages(facts, candidate.module, available):
            continue
        ready = candidate
        if not candidate.precompiled:
            build = dkms.prepare(facts, facts.system.kernels, available)
            has_running = facts.system.kernel in build.kernels
            ready = replace(candidate, build=build, for_running_kernel=has_running)
        yield ready
        if (family := tuple(available.family(ready.parts))) != ready.parts:
            yield replace(ready, parts=family)
