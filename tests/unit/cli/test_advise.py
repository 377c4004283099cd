import io
import json

import pytest

from provision.cli import program
from provision.cli.tasks import TASKS

LSPCI = """00:00.0 Host bridge [0600]: Intel Corporation Device [8086:09a2] (rev 04)
0000:3b:00.0 VGA compatible controller [0300]: NVIDIA Corporation GP102 [1080 Ti] [10de:1b06]
0000:3b:00.1 Audio device [0403]: NVIDIA Corporation GP102 HDMI Audio [10de:10ef] (rev a1)
"""


@pytest.fixture
def advise(capsys, monkeypatch):
    def advise(*flags, stdin=b"", expect=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        assert program.run("invoke", TASKS, ["advise", "--json", *flags]) == expect
        return json.loads(capsys.readouterr().out)

    return advise


def test_a_v100_gets_neither_open_modules_nor_cuda_13(advise):
    advice = advise("--gpu", "10DE:1db5")
    assert advice["gpus"] == [{"pci_id": "10de:1db5", "architecture": "volta"}]
    assert (advice["driver"]["branch"], advice["driver"]["modules"]) == (580, "proprietary")
    assert advice["image"] == "nvcr.io/nvidia/cuda:12.9.1-base-ubuntu24.04"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", [LSPCI, LSPCI.replace("\n", "\r"), "3b:00.0 0300: 10de:1b06"])
def test_lspci_gives_only_the_gpus(advise, text, encoding):
    assert advise(stdin=text.encode(encoding))["gpus"] == [
        {"pci_id": "10de:1b06", "architecture": "pascal"}
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--gpu", "1002:744c"), "not the PCI id of an NVIDIA device"),
        (("--gpu", "10de:102d", "--gpu", "10de:2b85"), "no one driver"),
        (("--gpu", "10de:1db5", "--set", "driver.modules=open"), "cannot serve"),
        (("--gpu", "10de:1aef"), "is no GPU"),
        ((), "names no NVIDIA GPU"),
    ],
)
def test_refusals(advise, flags, message):
    assert message in advise(*flags, expect=2)["error"]["message"]


def test_an_nvswitch_is_no_gpu(advise):
    assert "NVSwitch" in advise("--gpu", "10de:1af1", expect=2)["error"]["message"]
    advice = advise("--gpu", "10de:20b0", "--gpu", "10de:1af1")
    assert [gpu["architecture"] for gpu in advice["gpus"]] == ["ampere"]
    assert "Fabric Manager" in advice["notes"][0]


@pytest.mark.parametrize(("subsystem", "is_vgpu"), [("14bb", True), ("1482", False)])
def test_a_vgpu_is_known_by_its_subsystem(advise, subsystem, is_vgpu):
    lspci = f"""0002:00:00.0 3D controller [0302]: NVIDIA Corporation GA102GL [10de:2236] (rev a1)
\tSubsystem: NVIDIA Corporation Device [10de:{subsystem}]
"""
    assert any("vGPU" in note for note in advise(stdin=lspci.encode())["notes"]) == is_vgpu
