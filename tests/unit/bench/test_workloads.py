import ast
import subprocess
from pathlib import Path

import pytest

from provision.catalog.gpus import Gpu
from provision.catalog.images import Stack
from provision.catalog.training import training_image
from provision.training.bench.results import Workload
from provision.training.bench.workloads import Benchmark, with_defaults

K80, P100, V100, T4, A100, H100, RTX_5090, UNKNOWN = map(
    Gpu, ["102d", "15f8", "1db1", "1eb8", "20b0", "2330", "2b85", "3fff"]
)


@pytest.mark.parametrize(
    ("family", "stack", "image"),
    [
        ("pytorch", Stack(580, [V100]), "pytorch:24.05-py3"),
        ("pytorch", Stack(580, [H100, P100]), "pytorch:24.05-py3"),
        ("pytorch", Stack(580, [H100]), "pytorch:25.09-py3"),
        ("pytorch", Stack(535, [H100]), "pytorch:23.10-py3"),
        ("pytorch", Stack(570, [RTX_5090]), "pytorch:25.02-py3"),
        ("pytorch", Stack(620, [UNKNOWN]), "pytorch:25.12-py3"),
        ("pytorch", Stack(580, [T4], allows_clone3=False), "pytorch:23.01-py3"),
        ("pytorch", Stack(470, [V100]), "pytorch:21.10-py3"),
        ("pytorch", Stack(470, [K80]), None),
        ("pytorch", Stack(418, [V100]), None),
        ("resnet", Stack(418, [V100]), "tensorflow:19.05-py3"),
        ("resnet", Stack(580, [A100]), "tensorflow:22.04-tf2-py3"),
        ("resnet", Stack(580, [H100]), None),
    ],
)
def test_the_default_image_suits_the_gpu_and_the_driver(family, stack, image):
    assert training_image(family, "nvcr.io", stack) == (image and f"nvcr.io/nvidia/{image}")


def test_our_script_is_python_3_8():
    _, _, script, *_ = Benchmark(with_defaults(Workload("pytorch")), 10).command(gpus=1)
    assert ast.parse(script, feature_version=(3, 8)).body


@pytest.mark.parametrize(
    ("source", "model", "ending"),
    [
        ("parser.add_argument('--layers')", "resnet101", "--iter_unit=batch --layers 101\n"),
        ("nvutils.train(resnet50, args)", "resnet50", "--iter_unit=batch\n"),
        ("nvutils.train(resnet50, args)", "resnet101", "trains only ResNet-50\n"),
    ],
)
def test_only_the_resnet_py_that_takes_layers_is_given_them(source, model, ending):
    Path("my resnet.py").write_text(source)
    benchmark = Benchmark(with_defaults(Workload("resnet", model)), 90, "my resnet.py")
    done = subprocess.run(benchmark.command(gpus=1, python="echo"), capture_output=True, text=True)
    assert (done.stdout + done.stderr).endswith(ending)


def test_tf_cnn_benchmarks_gets_its_own_spelling():
    asked = Workload("tf_cnn_benchmarks", precision="fp16", command=("--xla",))
    assert " ".join(Benchmark(with_defaults(asked), 100, "/b/t.py").command(gpus=2)) == (
        "python3 -u /b/t.py --num_gpus=2 --model=inception3 --batch_size=32 --num_batches=100 "
        "--use_fp16 --xla"
    )
