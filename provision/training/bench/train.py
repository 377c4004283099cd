"""Train an image classifier for some steps, and print the rate.

This is sent to the host as one argument, and imports nothing of ours. It may meet Python 3.8 and
PyTorch 1.10. A change that alters the rate needs a new REVISION in workloads.py.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import torch
import torchvision
from torchvision import transforms

CLASSES = 1000
MOST_LOADERS = 8


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", choices=["fp32", "fp16", "bf16"], required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--data")
    for flag in "--batch-size", "--image-size", "--steps", "--processes":
        parser.add_argument(flag, type=int, required=True)
    options = parser.parse_args()
    say(f"PyTorch {torch.__version__}")
    for name in "model", "precision", "batch_size", "image_size", "steps":
        say(f"{name} {getattr(options, name)}")
    if options.processes == 1:
        train(0, options, "")
        return
    # Forking is safe, since nothing has touched CUDA yet.
    with tempfile.TemporaryDirectory() as folder:
        arguments = (options, f"file://{folder}/rendezvous")
        torch.multiprocessing.start_processes(
            train, arguments, options.processes, start_method="fork"
        )


def train(rank: int, options: argparse.Namespace, rendezvous: str) -> None:
    on_gpu, is_half = options.device == "cuda", options.precision != "fp32"
    device = take_gpu(rank, options) if on_gpu else torch.device("cpu")
    torch.manual_seed(rank)
    folder = image_folder(options) if options.data else None
    layout = torch.channels_last if on_gpu and is_half else torch.contiguous_format
    model = network(options.model, max(CLASSES, len(folder.classes) if folder else 0))
    model = model.to(device, memory_format=layout)
    if options.processes > 1:
        torch.distributed.init_process_group(
            "nccl" if on_gpu else "gloo", rendezvous, world_size=options.processes, rank=rank
        )
        model = torch.nn.parallel.DistributedDataParallel(model, [rank] if on_gpu else None)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    scaling = torch.amp if hasattr(getattr(torch, "amp", None), "GradScaler") else torch.cuda.amp
    scaler = scaling.GradScaler(enabled=on_gpu and options.precision == "fp16")
    half = torch.float16 if options.precision == "fp16" else torch.bfloat16
    batches = loaded(folder, options) if folder else synthetic(options, device, layout)

    def now() -> float:
        if on_gpu:  # Kernels are only queued by the calls that start them.
            torch.cuda.synchronize()
        return time.perf_counter()

    every = max(1, min(10, options.steps // 10))
    last_step, last_time = 0, now()
    for step, (images, labels) in enumerate(itertools.islice(batches, options.steps), 1):
        images = images.to(device, non_blocking=True, memory_format=layout)
        labels = labels.to(device, non_blocking=True)
        optimizer.zero_grad(set_to_none=True)
        with torch.autocast(device.type, dtype=half) if is_half else contextlib.nullcontext():
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if rank == 0 and (step % every == 0 or step == options.steps):
            time_now = now()
            count = (step - last_step) * options.batch_size * options.processes
            say(f"step {step} images/sec {count / (time_now - last_time):.3f} loss {loss:.4f}")
            last_step, last_time = step, time_now
    if options.processes > 1:
        torch.distributed.destroy_process_group()
    if not math.isfinite(loss.item()):
        sys.exit("Error: the loss is not a number, so the rate is not that of real training")


def take_gpu(rank: int, options: argparse.Namespace) -> Any:
    torch.cuda.init()  # Its error says why, where is_available() would only say no.
    if (seen := torch.cuda.device_count()) < options.processes:
        sys.exit(f"Error: PyTorch sees {seen} of the {options.processes} GPUs")
    if options.precision == "bf16" and torch.cuda.get_device_capability(rank) < (8, 0):
        sys.exit("Error: bf16 needs an Ampere GPU or a later one")
    torch.cuda.set_device(rank)
    torch.backends.cudnn.benchmark = True
    if rank == 0:
        say(f"libraries CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}")
    return torch.device("cuda", rank)


def network(name: str, classes: int) -> Any:
    if name == "inception3":
        return torchvision.models.inception_v3(
            num_classes=classes, aux_logits=False, init_weights=False
        )
    return getattr(torchvision.models, name)(num_classes=classes)


def synthetic(options: argparse.Namespace, device: Any, layout: Any) -> Iterator[tuple[Any, Any]]:
    """One batch that stays on the device, so that only computing is timed."""
    images = torch.randn(options.batch_size, 3, options.image_size, options.image_size)
    labels = torch.randint(CLASSES, (options.batch_size,))
    return itertools.repeat((images.to(device, memory_format=layout), labels.to(device)))


def image_folder(options: argparse.Namespace) -> Any:
    steps = [
        transforms.RandomResizedCrop(options.image_size),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
    ]
    return torchvision.datasets.ImageFolder(options.data, transforms.Compose(steps))


def loaded(folder: Any, options: argparse.Namespace) -> Any:
    """One long epoch, since the loaders would start again at the end of each short one."""
    wanted = options.steps * options.batch_size
    cores = len(os.sched_getaffinity(0))
    return torch.utils.data.DataLoader(
        folder,
        options.batch_size,
        sampler=torch.utils.data.RandomSampler(folder, replacement=True, num_samples=wanted),
        num_workers=max(1, min(MOST_LOADERS, cores // options.processes)),
        pin_memory=options.device == "cuda",
        multiprocessing_context="fork",
    )


def say(text: str) -> None:
    print(f"bench: {text}", flush=True)


if __name__ == "__main__":
    main()
