"""The parsers and the GPUs' checks, over a recording: this machine's, or a saved one."""

import re

import pytest

from provision.config.loading import load_playbook
from provision.facts.collector import UnknownFact
from provision.facts.driver import DriverFacts, Module
from provision.facts.hardware import Device, Hardware
from provision.facts.kernel_log import KernelLog
from provision.verify.evidence import Evidence, Scope
from provision.verify.runner import run_checks
from provision.verify.verdicts import Skip
from tests.gpu.recording import FROM_NVIDIA_SMI, WITNESS
from tests.unit import hosts

OF_THE_GPUS = (
    *("driver.gpus", "hardware.memory", "hardware.recovery", "hardware.throttling"),
    *("hardware.pcie", "hardware.fabric", "hardware.nvlink", "hardware.topology"),
)


@pytest.fixture
def facts(recording):
    return recording.facts()


@pytest.fixture
def witness(facts):
    """Each GPU's UUID, device id, driver, memory and name."""
    assert WITNESS.of(facts)
    return WITNESS.of(facts)


def test_all_that_nvidia_smi_printed_is_understood(facts):
    records = {name: facts.records.get(name, UnknownFact("it hung")) for name in FROM_NVIDIA_SMI}
    assert {name: each for name, each in records.items() if isinstance(each, UnknownFact)} == {}
    assert (facts.nvidia_smi.error, facts.nvidia_smi.failing) == (None, ())


def test_every_report_has_the_same_gpus(facts, witness):
    uuids = [uuid for uuid, *_ in witness]
    reports = [
        [(g.uuid, g.address) for g in each]
        for each in (facts.nvidia_smi.gpus, facts.load, facts.health)
    ]
    assert reports[0] == reports[1] == reports[2]
    assert [uuid for uuid, address in reports[0] if address] == uuids == [*facts.occupancy.slices]
    assert len(facts.topology) == len(uuids)
    assert {each.gpu for each in facts.links} <= {*range(len(uuids))}


def test_names_memory_and_versions_are_read(facts, witness):
    expected = [(name, int(total) if total.isdecimal() else None) for *_, total, name in witness]
    assert [(gpu.name, gpu.total_mib) for gpu in facts.load] == expected
    assert facts.banner.driver == witness[0][2]
    assert re.fullmatch(r"\d+\.\d", facts.banner.cuda)


def test_the_long_report_has_the_elements_that_we_look_for(facts):
    """One that NVIDIA had renamed would otherwise pass for a healthy GPU's silence."""
    for gpu, load in zip(facts.health, facts.load, strict=True):
        assert gpu.compute_mode in ("Default", "Exclusive_Process", "Prohibited")
        assert (gpu.used_mib is None) == (load.used_mib is None)
        assert gpu.minor is not None


def test_the_kernel_agrees_with_nvidia_smi(facts, witness):
    """In a container, the bus can have more GPUs than nvidia-smi is shown."""
    try:
        bus, module = facts.hardware, facts.driver.loaded
    except UnknownFact as unknown:
        pytest.skip(str(unknown))
    if not (bus.cards and module):
        pytest.skip("this machine hides its PCI bus or /proc/driver")
    assert module.version == witness[0][2]
    assert {(card.address, card.device_id) for card in cards(facts, witness)} <= {
        (card.address, card.device_id) for card in bus.cards
    }


def test_the_checks_find_these_gpus_healthy(facts, witness):
    """On a made-up host that has only these GPUs, so that a container's view is enough."""
    module = Module(witness[0][2], "open")
    host = hosts.working(
        hardware=Hardware(cards(facts, witness)),
        driver=DriverFacts(module, {hosts.KERNEL: module}),
        kernel_log=KernelLog(),
        **{name: facts.records[name] for name in FROM_NVIDIA_SMI},
    )
    evidence = Evidence("gpus", None, load_playbook(), Scope(), host, True, *[Skip("")] * 5)

    checks = {
        check.id: check for check in run_checks([evidence])["gpus"] if check.id in OF_THE_GPUS
    }

    print(*(f"{c.status.value} {c.id}: {c.detail}" for c in checks.values()), sep="\n")
    assert {*checks} == {*OF_THE_GPUS}
    assert [check for check in checks.values() if check.fails_host] == []


def cards(facts, witness):
    ids = (device_id[2:6].lower() for _, device_id, *_ in witness)  # As in 0x233010DE.
    pairs = zip(facts.nvidia_smi.gpus, ids, strict=True)
    return tuple(Device(gpu.address, device_id, "030200", "nvidia") for gpu, device_id in pairs)
