"""Signed apt repositories, laid out as the vendors lay them out."""

import os

from . import debian, keys
from .cache import cached, sources
from .machine import architecture, run, write
from .packages import cuda, dgx, docker, driver, kernel, non_free, toolkit
from .packages.deb import Deb
from .real import coreutils
from .real.release import RealParts

PPA = "ppa.launchpadcontent.net/graphics-drivers/ppa/ubuntu"
COMPONENTS = {
    "ubuntu": ("main", "restricted", "universe", "multiverse"),
    "debian": ("main", "non-free", "contrib", "non-free-firmware"),
}


def sites(release):
    """A folder with one subfolder for each web site, holding that release's part of it."""
    recipe = sources("repositories.py", "packages/*.py", "standins/*")
    if isinstance(release, RealParts):
        release, recipe = release.with_todays_versions(), (recipe, release.recipe())
    return cached(
        f"sites-{release.name}",
        (release, keys.folder(), debian.base(release.base, release.real_driver), recipe),
        lambda web: _build(web, release),
    )


def _build(web, release):
    _archive(web / release.archive, release)
    if release.ppa_drivers:
        _suite(
            web / PPA, release, {"main": ppa_packages(release)}, "ppa", "LP-PPA-graphics-drivers"
        )
        write(web / f"keyserver.ubuntu.com/0x{keys.fingerprint('ppa')}", keys.public_key("ppa"))
    root = web / "download.docker.com/linux" / release.distribution
    builds = release.unpack_docker if isinstance(release, RealParts) else None
    _suite(root, release, {"stable": docker.family(release, builds)}, "docker", "Docker")
    write(root / "gpg", keys.public_key("docker"))
    if release.cuda_drivers:
        name = release.distribution + release.version.replace(".", "")
        cpu = {"amd64": "x86_64", "arm64": "sbsa"}[architecture()]
        root = web / "developer.download.nvidia.com/compute/cuda/repos" / name / cpu
        _flat(root, cuda.packages(release), "cuda", Label="NVIDIA CUDA")
        write(root / f"{release.cuda_key}.pub", keys.public_key("cuda"))
    if release.version == "18.04":
        root = web / "international.download.nvidia.com/dgx/repos/bionic"
        _flat(root, dgx.packages(release), "toolkit")


def toolkit_site():
    """The same for every release."""

    def build(web):
        root = web / "nvidia.github.io"
        _flat(
            root / "libnvidia-container/stable/deb" / architecture(), toolkit.current(), "toolkit"
        )
        _flat(root / "nvidia-docker/ubuntu18.04" / architecture(), toolkit.retired(), "toolkit")
        for project in ("libnvidia-container", "nvidia-docker"):
            write(root / project / "gpgkey", keys.public_key("toolkit"))

    recipe = sources("repositories.py", "packages/toolkit.py", "packages/deb.py", "standins/*")
    return cached("sites-toolkit", (keys.folder(), recipe), build)


def updates(root, packages):
    _flat(root, packages, "archive", Label="security")


def _archive(root, release):
    for deb in (debian.base(release.base, release.real_driver) / "debs").iterdir():
        component = "main"
        if release.real_driver:
            component = run("dpkg-deb", "--field", deb, "Section").rpartition("/")[0] or "main"
        pool = root / "pool" / release.codename / component
        pool.mkdir(parents=True, exist_ok=True)
        os.link(deb, pool / deb.name.replace("%3a", "_"))
    main, restricted = COMPONENTS[release.distribution][:2]
    packages = {name: [] for name in COMPONENTS[release.distribution]}
    if not release.real_driver:
        packages[main] += kernel.on_offer(release)
        packages[main] += [Deb("xserver-xorg-core", "2:21.1.12-1"), Deb("infiniband-diags", "50-2")]
        packages[main] += [Deb("site-tool", "2.0", control={"Conflicts": "site-tool-legacy"})]
        packages[restricted] += archive_drivers(release)
    if isinstance(release, RealParts):
        packages[main].append(coreutils.package())
    _suite(root, release, packages, "archive", release.distribution.title())


def archive_drivers(release):
    revision = f"0ubuntu0.{release.version}.1"
    for version in release.archive_drivers:
        is_ubuntu = release.distribution == "ubuntu"
        yield from driver.family(version, revision) if is_ubuntu else non_free.family(version)
    for version in release.server_drivers:
        yield from driver.server_family(release, version, revision)
    for version, successor in release.transitional.items():
        yield from driver.transitional(version, revision, successor)


def ppa_packages(release):
    for version in release.ppa_drivers:
        yield from driver.family(version, f"0ubuntu0~gpu{release.version}.1")
    # The real PPA carries more than drivers. This one must never reach a host.
    yield Deb("dkms", "9.9-0~gpu1", scripts={"preinst": "exit 1"})


def _suite(root, release, components, signer, origin):
    name = release.codename
    for component, packages in components.items():
        pool = f"pool/{name}/{component}"
        (root / pool).mkdir(parents=True, exist_ok=True)
        for package in map(release.refit, packages) if isinstance(release, RealParts) else packages:
            package.build(root / pool)
        index = run(
            "apt-ftparchive", "--no-md5", "--no-sha1", "--no-sha512", "packages", pool, cwd=root
        )
        write(root / "dists" / name / component / f"binary-{architecture()}" / "Packages", index)
    fields = {"Origin": origin, "Suite": name, "Codename": name, "Components": " ".join(components)}
    _sign(root / "dists" / name, signer, **fields)


def _flat(root, packages, signer, **fields):
    for package in packages:
        package.build(root)
    write(root / "Packages", run("apt-ftparchive", "packages", ".", cwd=root))
    _sign(root, signer, Origin="NVIDIA", **fields)


def _sign(folder, signer, **fields):
    options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
    release = run("apt-ftparchive", *options, "release", folder)
    write(folder / "InRelease", keys.clearsign(signer, release))
