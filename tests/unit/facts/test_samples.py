"""The parsers, on what real programs printed."""

import re

import pytest

from provision.facts import banner, boot, hardware, nvidia_smi, system
from provision.packages.apt import apt_cli

CUDA = {525: "12.0", 550: "12.4", 590: "13.1", 595: "13.2", 610: "13.3"}


def samples(reference, pattern):
    found = {
        file.name.split(".", 1)[1]: file.read_text()
        for file in reference.glob(f"samples/{pattern}")
    }
    assert found
    return {name.removesuffix(".txt"): text for name, text in found.items()}


@pytest.mark.parametrize("kind", ["table", "version", "q"])
def test_banners(reference, kind):
    for name, text in samples(reference, f"nvidia-smi-{kind}.*").items():
        branch, found = int(re.match(r"\d+", name)[0]), banner.parse_banner(text)
        assert (int(found.driver.split(".")[0]), found.cuda) == (branch, CUDA[branch])


def test_gpu_lists(reference):
    lists = samples(reference, "nvidia-smi-L.*")
    counts = {name: len(nvidia_smi.listed(text)) for name, text in lists.items()}
    assert counts == dict.fromkeys(lists, 1) | {"570-titanv-rtx5880": 2}


def test_lspci(reference):
    found = {name: hardware.parse_lspci(t) for name, t in samples(reference, "lspci-nn.*").items()}
    assert {name: ([g.device_id for g in h.gpus], h.has_nvswitch) for name, h in found.items()} == {
        "8xa100-nvswitch": (["20b2"] * 8, True),
        "a10": (["2236"], False),
    }


def test_dgx_releases(reference):
    releases = samples(reference, "dgx-release.*")
    assert {name: system.parse_dgx_release(text) for name, text in releases.items()} == {
        "dgxos5-a100": "5.2.0",
        "dgxos7-spark": "7.5.0",
    }


def test_madison(reference):
    (text,) = samples(reference, "apt-cache-madison.*").values()
    places = apt_cli.parse_origins(text)["docker-ce", "5:18.09.0~3-0~ubuntu-bionic"]
    assert set(places) == {"download.docker.com/linux/ubuntu"}


def test_dkms_status_in_both_formats(reference):
    def read(name):
        return boot.parse_dkms((reference / f"samples/dkms-status.{name}.txt").read_text())

    assert read("new-format") == {"5.15.0-27-generic": {"nvidia"}}
    assert read("new-format-warning")["6.11.11-2-pve"] == {"i915-sriov-dkms"}
    assert read("old-format")["4.17.14-202.fc28.x86_64"] == {"nvidia"}
