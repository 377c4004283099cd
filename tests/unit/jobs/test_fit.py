import json

import pytest

from provision.facts import images
from provision.facts.banner import Banner
from provision.facts.collector import Output
from provision.facts.docker import Daemon, DockerFacts
from provision.facts.driver import DriverFacts, Module
from provision.images.fit import incompatibilities
from tests.unit.hosts import hardware, working

V100, A100, H100, RTX_5090 = "1db5", "20b0", "2330", "2b85"
NGC_25 = ("CUDA_VERSION=12.9.0.036", "TORCH_CUDA_ARCH_LIST=7.5 8.0 9.0 12.0+PTX")
CUDA_12_4 = "NVIDIA_REQUIRE_CUDA=cuda>=12.4 brand=tesla,driver>=535,driver<536"


def warnings(gpu, driver, cuda, *variables, docker="26.1.5", cpu="amd64"):
    labels = {
        "org.opencontainers.image.ref.name": "ubuntu",
        "org.opencontainers.image.version": "22.04",
    }
    said = {"Id": "sha256:1", "Architecture": cpu, "Config": {"Env": variables, "Labels": labels}}
    image = images.named(["it"]).parse({"n0": Output(0, json.dumps(said))})["it"]
    facts = working(
        hardware=hardware(gpu, gpu),
        driver=DriverFacts(Module(driver, "open")),
        banner=Banner(driver, cuda),
        docker=DockerFacts(daemon=Daemon(docker, ())),
    )
    return incompatibilities(image, facts)


@pytest.mark.parametrize(
    ("host", "variables", "expected"),
    [
        ((V100, "580.95.05", "13.0"), NGC_25, "compute capability 7.5"),
        ((V100, "580.95.05", "13.0"), ("CUDA_VERSION=13.0.0",), "has dropped the Tesla V100"),
        ((A100, "580.95.05", "13.0"), ("CUDA_VERSION=10.1.163",), "needs 11.0 or later"),
        ((RTX_5090, "580.95.05", "13.0"), ("CUDA_VERSION=12.6.2",), "needs 12.8 or later"),
        ((H100, "570.86.10", "12.8"), ("CUDA_VERSION=13.0.1",), "forward compatibility"),
        ((H100, "545.23.08", "12.3"), (CUDA_12_4,), "requires CUDA 12.4"),
        ((H100, "535.54.03", "12.2"), (CUDA_12_4,), "only on data-centre GPUs"),
    ],
)
def test_a_misfit_is_named_once(host, variables, expected):
    (warning,) = warnings(*host, *variables)
    assert expected in warning


def test_an_image_that_fits_or_says_nothing_gets_no_warning():
    assert warnings(H100, "570.86.10", "12.8", *NGC_25) == []
    assert warnings(V100, "418.67", None) == []


def test_the_cpu_and_docker_count_too():
    found = warnings(H100, "580.95.05", "13.0", docker="19.03.8", cpu="arm64")
    assert ["built for arm64" in found[0], "cannot start threads" in found[1]] == [True, True]
