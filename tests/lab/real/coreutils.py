"""The Rust coreutils, as a package that takes the place of each GNU program, as on Ubuntu 26.04."""

import shutil

from .. import debian
from ..machine import install, run
from ..packages.deb import Deb

HOME = "/usr/lib/rust-coreutils"
TAKE_OVER = f"""
for name in $({HOME}/coreutils --list); do
    for path in $(dpkg --listfiles coreutils | grep -Fx -e /usr/bin/$name -e /usr/sbin/$name); do
        dpkg-divert --quiet --no-rename --divert "$path.gnu" "$path"
        {HOME}/coreutils ln -sf {HOME}/coreutils "$path"
    done
done"""


def downloaded():
    """With the C library that they were built for, which is newer than any lab host's."""
    return debian.download("sid", "rust-coreutils", "libc6")


def package():
    def payload(root):
        install({"patchelf": "patchelf"})
        home = root / HOME.lstrip("/")
        shutil.copytree(downloaded() / "libc6/usr/lib/x86_64-linux-gnu", home, symlinks=True)
        shutil.copy(downloaded() / "rust-coreutils/usr/bin/coreutils", home)
        loader = ("--set-interpreter", f"{HOME}/ld-linux-x86-64.so.2")
        run("patchelf", *loader, "--force-rpath", "--set-rpath", HOME, home / "coreutils")

    version = debian.version_of(downloaded() / "rust-coreutils")
    return Deb("coreutils-from-uutils", version, payload=payload, scripts={"postinst": TAKE_OVER})
