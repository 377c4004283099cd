"""Our training script on idle GPUs, with this machine's own PyTorch."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from provision.facts.collector import UnknownFact
from provision.training.bench.formats import Reader
from provision.training.bench.logs import find_runs
from provision.training.bench.results import Workload
from provision.training.bench.workloads import Benchmark, with_defaults
from provision.training.jobs import gpus
from tests.gpu.recording import Recording

HAS_CUDA_BUILD = "import torch, torchvision; assert torch.version.cuda"


def run(command, **variables):
    """With PyTorch's own libraries, and not with those that were unpacked for us."""
    own = {"PYTHONPATH": os.environ["GPU_TESTS_OWN_PYTHONPATH"], "CUDA_CACHE_DISABLE": "1"}
    return subprocess.run(
        command,
        env=os.environ | own | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )


@pytest.fixture(scope="module")
def python(folder):
    if named := os.environ.get("TORCH_PYTHON"):
        return named
    for python in dict.fromkeys((sys.executable, *map(shutil.which, ("python3", "python")))):
        if python and run([python, "-c", HAS_CUDA_BUILD]).returncode == 0:
            return python
    return pytest.skip("no Python has PyTorch for CUDA and torchvision; name one in TORCH_PYTHON")


@pytest.fixture(scope="module")
def idle(python):
    facts, held = Recording.of_this_machine().facts(), {}
    with suppress(UnknownFact):  # It takes Docker to see what our jobs hold.
        held = facts.reservations
    devices = gpus.devices(facts, held)
    if all(each.why_busy for each in devices):
        pytest.skip("; ".join(f"GPU {each.name}: {each.why_busy}" for each in devices))
    return [each.uuid for each in devices if not each.why_busy]


@pytest.mark.parametrize(("precision", "count"), [("fp32", 1), ("fp16", 1), ("fp32", 2)])
def test_the_loss_falls_and_the_log_is_read(python, idle, save, precision, count):
    chosen = idle[:1] if count == 1 else [each for each in idle if each.startswith("GPU-")][:count]
    if len(chosen) < count:
        pytest.skip(f"fewer than {count} whole GPUs are idle")
    benchmark = Benchmark(with_defaults(Workload("pytorch", "resnet18", 16, precision)), steps=60)

    done = run(benchmark.command(count, python), CUDA_VISIBLE_DEVICES=",".join(chosen))
    save("training.log", done.stdout)

    assert done.returncode == 0, done.stdout
    (found,) = find_runs(done.stdout, Reader())
    first, *_, last = map(float, re.findall(r"bench: step .* loss (\S+)", done.stdout))
    print(f"{found.framework}: {found.images_per_second.steady} images/s, loss {first} to {last}")
    assert (found.complete, found.workload.precision) == (True, precision)
    assert last < first
