"""Decide whether an image suits a host. These are warnings, since an image's labels may mislead."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from provision.catalog.gpus import architectures
from provision.catalog.images import CLONE3_DOCKER
from provision.facts import Facts
from provision.facts.collector import UnknownFact
from provision.facts.images import Image
from provision.versions import parse_version

COLLECTORS = ("system", "hardware", "driver", "docker", "banner")


def incompatibilities(image: Image, facts: Facts) -> list[str]:
    found: list[str] = []
    rules: tuple[Callable[[Image, Facts], Iterator[str]], ...] = (_cpu, _docker, _gpus, _driver)
    for rule in rules:
        with suppress(UnknownFact):  # `verify` is what reports a host that cannot be read.
            found += rule(image, facts)
    return [f"{image.name} {text}" for text in found]


def _cpu(image: Image, facts: Facts) -> Iterator[str]:
    if image.architecture != facts.system.architecture:
        yield f"is built for {image.architecture}, and the host is {facts.system.architecture}"


def _docker(image: Image, facts: Facts) -> Iterator[str]:
    daemon = facts.docker.daemon
    if daemon and not daemon.is_at_least(*CLONE3_DOCKER) and parse_version(image.ubuntu).major > 21:
        yield f"is Ubuntu {image.ubuntu}, which cannot start threads under Docker {daemon.version}"


def _gpus(image: Image, facts: Facts) -> Iterator[str]:
    cuda = parse_version(image.cuda, 2)
    for gpu in dict.fromkeys(facts.hardware.gpus):
        needs, newest = architectures().get(gpu.generation.architecture), gpu.generation.newest_cuda
        if newest and cuda.major > newest:
            yield f"has CUDA {cuda.major}, which has dropped the {gpu.model}; use CUDA {newest}"
        elif needs and image.capabilities and min(image.capabilities) > needs.capability:
            oldest = min(image.capabilities)
            yield f"needs compute capability {oldest}, more than the {gpu.model} has"
        elif needs and cuda.major and cuda < parse_version(needs.first_cuda, 2):
            yield f"has CUDA {cuda}, and the {gpu.model} needs {needs.first_cuda} or later"


def _driver(image: Image, facts: Facts) -> Iterator[str]:
    module, offered = facts.driver.loaded, parse_version(facts.banner.cuda or "", 2)
    if not (module and offered.major):
        return
    has = f"driver {module.version} offers {offered}"
    floor = re.search(r"cuda>=([\d.]+)", image.requirement)
    if floor and parse_version(floor[1], 2) > offered:
        # Other branches are admitted by name, on data-centre GPUs.
        if f"driver>={module.branch},driver<{module.branch + 1}" in image.requirement:
            yield f"has CUDA {floor[1]} and {has}, so it runs only on data-centre GPUs"
        else:
            yield f"requires CUDA {floor[1]}, and {has}"
    elif (cuda := parse_version(image.cuda, 2)).major > offered.major:
        yield f"has CUDA {cuda} and {has}, so it can run only by forward compatibility"
