"""What nvidia-smi prints in the place of a value, as seen from the real program."""

import pytest

from provision.diagnosis import diagnose
from provision.errors import Busy, Failed
from provision.facts import load, nvidia_smi, occupancy
from provision.facts.collector import Output
from provision.facts.health import GpuHealth, parse_report
from provision.facts.nvidia_smi import FailingGpu
from provision.plan import idle
from provision.training.jobs import gpus
from provision.training.jobs.placement import ALL
from tests.unit.hosts import working

LOST = "[GPU is lost]"


def report(*parts):
    return parse_report(f"<nvidia_smi_log>{''.join(parts)}</nvidia_smi_log>")


def gpu(inside="", used="0 MiB"):
    memory = f"<fb_memory_usage><used>{used}</used></fb_memory_usage>"
    return f'<gpu id="00000000:1B:00.0"><uuid>GPU-b</uuid>{memory}{inside}</gpu>'


def seen(computing="", is_root=False):
    texts = {"computing": computing, "holding": "", "listing": ""}
    outputs = {name: Output(0, text) for name, text in texts.items()}
    return occupancy.parse(outputs | {"root": Output(int(not is_root), "")})


@pytest.mark.parametrize(
    ("row", "failing"),
    [
        (f"00000000:1B:00.0, GPU-b, {LOST}, T4", FailingGpu(1, "0000:1b:00.0", "GPU is lost")),
        (", ".join(["[Unknown Error]"] * 4), FailingGpu(1, "", "Unknown Error")),
    ],
)
def test_a_gpu_with_an_error_in_a_cell_is_not_among_those_that_answer(row, failing):
    query = Output(0, f"00000000:0A:00.0, GPU-a, [N/A], T4\n{row}\n")
    smi = nvidia_smi.parse({"path": Output(0, ""), "query": query})
    assert ([each.uuid for each in smi.gpus], smi.failing) == (["GPU-a"], (failing,))


def test_a_hidden_figure_is_no_error_and_a_lost_gpu_keeps_its_place():
    rows = "0, 00000000:0A:00.0, GPU-a, [Insufficient Permissions], [N/A], [Not Supported], A100\n"
    hidden, lost = load.parse({"query": Output(0, rows + ", ".join([LOST] * 7))})
    assert (hidden.error, hidden.used_mib) == ("", None)
    assert lost == load.Load(1, "", "", "", None, None, None, "GPU is lost")


@pytest.mark.parametrize(
    ("first", "error"),
    [
        (gpu("<temperature><gpu_temp>GPU is lost</gpu_temp></temperature>"), "GPU is lost"),
        (gpu("<product_brand>GPU requires reset</product_brand>"), "GPU requires reset"),
        (gpu(used="Unknown Error"), "Unknown Error"),
        (
            "<error_string>Unable to determine the PCI bus id: GPU is lost</error_string>",
            "GPU is lost",
        ),
        (gpu("<fan_speed>Unknown Error</fan_speed>"), ""),
        (gpu(used="Insufficient Permissions"), ""),
    ],
)
def test_errors_in_the_long_report(first, error):
    assert [(each.index, each.error) for each in report(first, gpu())] == [(0, error), (1, "")]


@pytest.mark.parametrize(
    ("computing", "used_mib", "is_root", "obstacle"),
    [
        ("no list: GPU-a, [N/A]\n", 3, False, ""),
        ("no list: GPU-a, [N/A]\n", 400, True, ""),
        ("no list: GPU-a, [N/A]\n", 9000, True, "9000 MiB are in use"),
        ("no list: GPU-a, [Not Supported]\n", 400, False, idle.USERS_UNKNOWN),
        ("no list: GPU-a, [N/A]\n", None, False, idle.USERS_UNKNOWN),
        ("no list: [N/A], [N/A]\n", 400, False, idle.USERS_UNKNOWN),
        ("no list: GPU-b, [N/A]\n", 400, False, ""),
        (f"no list: {LOST}, {LOST}\n", 400, False, ""),
    ],
)
def test_other_evidence_decides_where_processes_are_not_listed(
    computing, used_mib, is_root, obstacle
):
    facts = working(occupancy=seen(computing, is_root))
    assert (
        idle.reason_to_skip(GpuHealth(0, uuid="GPU-a", used_mib=used_mib), facts, None) == obstacle
    )


def test_a_job_never_gets_a_broken_gpu_and_is_not_told_to_wait_for_one():
    health = (
        GpuHealth(0, error="GPU is lost"),
        GpuHealth(1, uuid="GPU-b", recovery="Reset"),
        GpuHealth(2, uuid="GPU-c", used_mib=9000),
    )
    offered = gpus.devices(working(health=health, occupancy=seen()), {})

    assert [each.name for each in gpus.choose(offered, None, 1, share=True)] == ["2"]
    with pytest.raises(Busy):
        gpus.choose(offered, None, 1, share=False)
    for names, count in (None, 2), (ALL, 1), (("1",), 1), (("GPU-aaaa",), 1):
        with pytest.raises(Failed) as failure:
            gpus.choose(offered, names, count, share=True)
        assert failure.value.fix.startswith("use the others (2)")
    causes = [each.cause.id for each in diagnose(str(failure.value))]
    assert causes == ["gpu-fallen-off-bus", "gpu-needs-reset"]
