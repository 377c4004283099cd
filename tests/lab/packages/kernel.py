"""Kernel packages, and the tools that build and load modules."""

from dataclasses import replace

from ..machine import standin
from .deb import Deb

_BASE_MODULES, _EXTRA_MODULES = ("mlx5_core",), ("ice", "mlx5_ib", "ib_umad")
_UPDATE_GRUB = "if command -v update-grub >/dev/null; then update-grub; fi"


def installed(release):
    """What a fresh system has."""
    programs = {f"/usr/sbin/{name}": standin(name) for name in ("modprobe", "modinfo")}
    yield Deb("kmod", "99", files=programs)
    yield Deb(
        "initramfs-tools", "99", files={"/usr/sbin/update-initramfs": standin("update-initramfs")}
    )
    yield Deb("mokutil", "0.6.0-2", files={"/usr/bin/mokutil": standin("mokutil")})
    yield from _image(release, release.kernel)
    if release.from_installer:
        yield _grub()
        yield from _headers(release, release.kernel)


def on_offer(release):
    yield from installed(replace(release, from_installer=False))
    yield _grub()
    yield from _image(release, release.newer_kernel)
    for kernel in (release.kernel, release.newer_kernel):
        yield from _headers(release, kernel)
    for major in {release.gcc, release.kernel_gcc}:
        yield Deb(f"gcc-{major}", f"{major}.1.0-1", files={f"/usr/bin/gcc-{major}": "#!/bin/sh\n"})
    yield Deb(
        "dkms",
        "3.0.11-1",
        ("kmod", f"gcc-{release.gcc}"),
        files={"/usr/sbin/dkms": standin("dkms")},
    )


def version_of(kernel):
    return kernel.rpartition("-")[0]


def _grub():
    files = {"/usr/sbin/update-grub": standin("update-grub")}
    return Deb("grub2-common", "2.12-1", files=files, scripts={"postinst": "update-grub"})


def _image(release, kernel):
    """On Ubuntu before 7.0, many drivers are in a package that only the meta-package brings."""

    def modules(*names):
        return {f"/usr/lib/modules/{kernel}/kernel/{name}.ko": "" for name in names}

    version, image = version_of(kernel), f"linux-image-{kernel}"
    is_split = release.distribution == "ubuntu" and not kernel.startswith("7.")
    extra = (f"linux-modules-extra-{kernel}",) if is_split else ()
    # Kernels before 4.18 do not record their compiler.
    config = "" if kernel.startswith("4.15") else f"CONFIG_GCC_VERSION={release.kernel_gcc}0300\n"
    yield Deb(
        image,
        version,
        ("kmod", "initramfs-tools"),
        files={
            f"/boot/vmlinuz-{kernel}": kernel,
            f"/boot/config-{kernel}": config,
            f"/usr/lib/modules/{kernel}/modules.dep": "",
            **modules(*_BASE_MODULES, *(() if is_split else _EXTRA_MODULES)),
        },
        scripts={
            "postinst": f"update-initramfs -c -k {kernel}\n{_build_modules(kernel)}\n"
            f"{_UPDATE_GRUB}\ntouch /run/reboot-required",
            "postrm": _UPDATE_GRUB,
        },
    )
    for name in extra:
        yield Deb(name, version, (image,), files=modules(*_EXTRA_MODULES))
    yield Deb(f"linux-image-{release.flavour}", version, (image, *extra))


def _headers(release, kernel):
    version, flavour = version_of(kernel), release.flavour
    yield Deb(
        f"linux-headers-{kernel}",
        version,
        files={f"/usr/lib/modules/{kernel}/build/Makefile": kernel},
        scripts={"postinst": _build_modules(kernel)},
    )
    yield Deb(f"linux-headers-{flavour}", version, (f"linux-headers-{kernel}",))
    if release.distribution == "ubuntu":
        both = tuple(f"linux-{part}-{flavour} (= {version})" for part in ("image", "headers"))
        yield Deb(f"linux-{flavour}", version, both)


def _build_modules(kernel):
    return f"if command -v dkms >/dev/null; then dkms autoinstall -k {kernel}; fi"
