"""Our PyTorch script really trains, on the CPU: natively and in a container."""

import re
import shlex

import pytest

from provision.training.bench.formats import Reader
from provision.training.bench.logs import find_runs
from provision.training.bench.results import Workload
from provision.training.bench.workloads import Benchmark, with_defaults

PYTHON = "/opt/torch/bin/python3"
SMALL = ("--gpus", "none", "--layers", 18, "--image-size", 32, "--batch-size", 4, "--steps", 10)
STEP_SECONDS = 0.4  # Several times what the computing takes.
PICTURES = """
from pathlib import Path
from PIL import Image
for colour in "red", "blue":
    Path(f"/srv/my pictures/{colour}").mkdir(parents=True)
    Image.new("RGB", (48, 40), colour).save(f"/srv/my pictures/{colour}/1.jpg")
"""


def bench(cli, host, *flags, slowdown=0, expect=0):
    where = ("--host", host.name, "--image", f"torch:slowdown-{slowdown}", "--mount", "/opt:ro")
    words = (*where, *SMALL, "--env", "OMP_NUM_THREADS=1", *flags, "--json")
    return cli("bench", *words, expect=expect, seconds=900).document


def losses(output):
    return [float(loss) for loss in re.findall(r"bench: step .* loss (\S+)", output)]


def logged(cli):
    (log,) = cli.folder.rglob("*.log")
    return log.read_text()


@pytest.mark.parametrize("slowdown", [0, 0.1])
def test_compare_native_finds_a_slowdown_of_ten_percent_and_only_if_it_is_there(
    trainer, cli, slowdown
):
    paced = ("--env", "PYTHONPATH=/opt/pace", "--env", f"STEP_SECONDS={STEP_SECONDS}")
    native = ("--compare-native", "--python", PYTHON, "--repeat", 4, "--max-overhead", 3)

    result = bench(cli, trainer, *paced, *native, slowdown=slowdown, expect=int(slowdown > 0))

    (overhead,) = result["comparisons"]
    print(f"\n{overhead['summary']}")
    assert overhead["slowdown"]["percent"] == pytest.approx(100 * slowdown, abs=2.5)
    assert overhead["slowdown"]["low"] > 0 or not slowdown
    assert overhead["notes"] == []
    assert result["runs"][0]["images_per_second"]["steady"] == pytest.approx(4 / STEP_SECONDS, 0.05)
    trained = losses(logged(cli))
    assert len(trained) == 80
    assert all(last < first / 10 for first, last in zip(trained[::10], trained[9::10], strict=True))


def test_it_learns_from_an_image_folder(trainer, cli):
    trainer.sh(f"{PYTHON} -c {shlex.quote(PICTURES)}")

    (run,) = bench(cli, trainer, "--data", "/srv/my pictures", "--repeat", 1)["runs"]

    first, *_, last = losses(logged(cli))
    assert last < first / 2
    assert (run["workload"]["data"], run["framework"][:12]) == ("/srv/my pictures", "PyTorch 2.13")


@pytest.mark.parametrize(
    ("model", "precision", "size", "processes"),
    [
        ("resnet50", "fp32", 32, 2),
        ("inception3", "fp32", 75, 1),
        ("resnet18", "bf16", 32, 1),
        ("resnet18", "fp16", 32, 1),
    ],
)
def test_each_model_and_precision_trains_and_so_do_two_processes(
    trainer, model, precision, size, processes
):
    benchmark = Benchmark(with_defaults(Workload("pytorch", model, 4, precision, size)), steps=6)
    command = shlex.join([*benchmark.command(0, PYTHON), f"--processes={processes}"])

    output = trainer.sh(f"OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo {command}", "ops")

    (run,) = find_runs(output, Reader())
    assert (run.complete, run.workload.model, run.workload.precision) == (True, model, precision)
    assert len(losses(output)) == 6  # One process speaks for all.
    assert losses(output)[-1] < losses(output)[0]


def test_asked_for_a_gpu_it_fails_rather_than_measure_the_cpu(trainer):
    command = Benchmark(with_defaults(Workload("pytorch")), steps=1).command(1, PYTHON)
    done = trainer.try_sh(shlex.join(command), "ops")
    assert done.returncode and "CUDA" in done.stderr.splitlines()[-1]
    assert not losses(done.stdout)
