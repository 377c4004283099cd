"""NVIDIA's container toolkit. As with the real one, no script restarts Docker."""

from ..machine import standin
from .deb import Deb, when_booted
from .parts import UNITS

DAEMON_JSON = '{"runtimes": {"nvidia": {"path": "nvidia-container-runtime", "runtimeArgs": []}}}\n'


def current():
    yield from _family("1.17.8-1")
    yield from _family("1.20.2-1", cdi=True)
    yield Deb("nvidia-docker2", "2.14.0-1", ("nvidia-container-toolkit (>= 1.14.0)",))


def retired():
    """The last from nvidia-docker's repositories. This nvidia-docker2 owns daemon.json."""
    yield from _family("1.13.5-1")
    depends = ("nvidia-container-toolkit (>= 1.13.0)", "docker-ce | docker.io")
    yield Deb("nvidia-docker2", "2.13.0-1", depends, {"/etc/docker/daemon.json": DAEMON_JSON})


def _family(version, cdi=False):
    def programs(*names):
        return {f"/usr/bin/{name}": standin(name) for name in names}

    base, scripts = programs("nvidia-container-runtime"), {}
    if cdi:
        unit = "nvidia-cdi-refresh.service"
        base |= programs("nvidia-ctk", "nvidia-cdi-hook") | {f"{UNITS}/{unit}": standin(unit)}
        scripts["postinst"] = when_booted(f"systemctl enable --now {unit} || true")
    yield Deb("libnvidia-container1", version)
    yield Deb("libnvidia-container-tools", version, (f"libnvidia-container1 (= {version})",))
    yield Deb("nvidia-container-toolkit-base", version, files=base, scripts=scripts)
    yield Deb(
        "nvidia-container-toolkit",
        version,
        (
            f"nvidia-container-toolkit-base (= {version})",
            f"libnvidia-container-tools (= {version})",
        ),
        files=programs("nvidia-container-runtime-hook"),
    )
