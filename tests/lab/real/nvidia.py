"""Debian's builds of the real nvidia-smi, and the NVML library of our own on which they run."""

import re
from pathlib import Path

from .. import debian
from ..cache import cached, sources
from ..machine import install, run, write

SOURCE = Path(__file__).with_name("nvml")
# A suite and a package. Whatever driver each has today is taken.
BUILDS = {
    "debian-13": ("trixie", "nvidia-smi"),
    "debian-12": ("bookworm", "nvidia-smi"),
    "debian-11": ("bullseye", "nvidia-smi"),
    "tesla-450": ("bullseye", "nvidia-tesla-450-smi"),
    "tesla-418": ("bullseye", "nvidia-tesla-418-smi"),
    "legacy-390": ("bullseye", "nvidia-legacy-390xx-smi"),
    "experimental": ("experimental", "nvidia-smi"),
}


def nvidia_smi(build):
    """Its driver's version, and the program."""
    suite, package = BUILDS[build]
    unpacked = debian.download(suite, package) / package
    return debian.version_of(unpacked), next(unpacked.glob("usr/lib/nvidia/*/nvidia-smi"))


def library():
    header = next(debian.download("trixie", "libnvidia-ml-dev").rglob("nvml.h"))

    def build(folder):
        install({"gcc": "gcc libc6-dev"})
        names = sorted(set(re.findall(r"nvmlReturn_t DECLDIR (\w+)", header.read_text())))
        weak = "__attribute__((weak)) int {}(void *gpu) {{ return unsupported(gpu); }}\n"
        write(folder / "rest.c", "int unsupported(void *);\n" + "".join(map(weak.format, names)))
        run(
            *("gcc", "-shared", "-fPIC", "-Wall", "-Wl,-soname,libnvidia-ml.so.1"),
            *("-I", header.parent, *SOURCE.glob("*.c"), folder / "rest.c"),
            *("-o", folder / "libnvidia-ml.so.1"),
        )

    recipe = (header, sources("real/nvidia.py", "real/nvml/*.[ch]"))
    return cached("nvml", recipe, build) / "libnvidia-ml.so.1"
