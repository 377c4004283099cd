"""Docker's packages. The payload is Debian's real dockerd, containerd and runc."""

import shutil
from functools import partial

from .. import debian
from .deb import Deb, when_booted

LIBRARIES = ("iptables", "libseccomp2", "tini")


def family(release, unpack_one=None):
    """`unpack_one` gives other builds than those of the release's Debian base."""
    unpack_one = unpack_one or partial(debian.unpack, release.base)
    suffix = f"~{release.distribution}.{release.version}~{release.codename}"
    version = f"5:{release.docker}-1{suffix}"

    def unpack(root, *packages):
        for package in packages:
            unpack_one(package, root)
        for unwanted in ("etc", "usr/share", "lib/udev", "usr/lib/udev"):
            shutil.rmtree(root / unwanted, ignore_errors=True)

    def engine(root):
        unpack(root, "docker.io")
        (root / "usr/bin/docker").unlink(missing_ok=True)
        (root / "usr/sbin/dockerd").rename(root / "usr/bin/dockerd")
        for unit in root.rglob("docker.service"):
            unit.write_text(unit.read_text().replace("/usr/sbin/dockerd", "/usr/bin/dockerd"))

    def client(root):
        unpack(root, "docker.io", "docker-cli")
        for path in root.rglob("*"):
            if not path.is_dir() and path != root / "usr/bin/docker":
                path.unlink()

    yield Deb(
        "containerd.io",
        "1.7.27-1",
        ("libseccomp2",),
        replaces="containerd, runc",
        payload=lambda root: unpack(root, "containerd", "runc"),
        scripts=_service("containerd.service"),
    )
    yield Deb("docker-ce-cli", version, payload=client, control={"Conflicts": "docker.io"})
    yield Deb(
        "docker-ce",
        version,
        ("containerd.io", "docker-ce-cli", *LIBRARIES),
        payload=engine,
        control={"Conflicts": "docker.io"},
        scripts=_service("docker.socket docker.service", "groupadd --force --system docker"),
    )
    yield Deb("docker-buildx-plugin", f"0.10.5-1{suffix}")
    yield Deb("docker-compose-plugin", f"2.18.1-1{suffix}")


def _service(units, first=""):
    start = when_booted(f"systemctl daemon-reload; systemctl restart {units}")
    return {
        "postinst": f"{first}\nsystemctl enable {units}\n{start}",
        "prerm": f'[ "$1" != remove ] || {when_booted(f"systemctl stop {units}")}',
    }
