"""A made-up host that can be changed. As it comes, it is set up and needs nothing."""

import json
from dataclasses import dataclass, field

from provision.facts.files import DAEMON_JSON
from tests.unit.hosts import FILES_WHEN_SET_UP, KERNEL

DRIVER, OLDER_DRIVER = "580.178.04", "570.211.01"
RUNTIMES = '{"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}}'


def driver_packages(version):
    series = f"{version[:3]}-server"
    names = (f"nvidia-dkms-{series}-open", f"nvidia-headless-{series}-open")
    return dict.fromkeys((*names, f"nvidia-utils-{series}"), f"{version}-0ubuntu1")


def _installed():
    kernel = {f"linux-{part}-{KERNEL}": "6.8.0-85.85" for part in ("image", "headers")}
    rest = {"docker-ce": "5:26.1.4-1", "nvidia-container-toolkit": "1.17.8-1", "tmux": "3.4-1"}
    return kernel | driver_packages(DRIVER) | rest


def _archive():
    return _installed() | driver_packages(OLDER_DRIVER) | {"libevent": "2.1.12-9"}


@dataclass
class Machine:
    packages: dict[str, str] = field(default_factory=_installed)
    files: dict[str, str] = field(
        default_factory=lambda: FILES_WHEN_SET_UP | {DAEMON_JSON: RUNTIMES}
    )
    groups: set[str] = field(default_factory=lambda: {"ops", "docker"})
    loaded: str | None = DRIVER
    dockerd: dict | None = field(default_factory=lambda: json.loads(RUNTIMES))  # As it started.
    containers: list[str] = field(default_factory=list)
    docker_starts: int = 1
    boots: int = 1
    journal: list[dict] = field(default_factory=list)
    locked_by: str = ""

    archive: dict[str, str] = field(default_factory=_archive)
    depends: dict[str, str] = field(default_factory=lambda: {"tmux": "libevent"})
    conflicts: dict[str, str] = field(default_factory=dict)
    uninstallable: set[str] = field(default_factory=set)
    unbuildable: set[str] = field(default_factory=set)  # Drivers, by version.

    # What goes wrong, by the name under which the connection records a change.
    fails: set[str] = field(default_factory=set)
    ignores: set[str] = field(default_factory=set)  # These exit 0, and do nothing.
    fatal_setting: str = ""  # dockerd dies of this key in daemon.json.
    dies_at_once: bool = False  # So that systemctl reports it.
    boots_with: str | None = None  # A driver in the initramfs, whatever is on the disk.

    @property
    def on_disk(self):
        versions = (v for name, v in self.packages.items() if name.startswith("nvidia-dkms-"))
        version = next(versions, "").partition("-")[0]
        return version if version and version not in self.unbuildable else None

    @property
    def boot_id(self):
        return f"boot-{self.boots}"

    def remove_driver(self):
        self.packages = {n: v for n, v in self.packages.items() if n not in driver_packages(DRIVER)}
        self.loaded = None

    def restart_docker(self):
        settings = json.loads(self.files.get(DAEMON_JSON, "{}"))
        self.dockerd = None if self.fatal_setting in settings else settings
        self.docker_starts += 1
        self.containers = []

    def reboot(self):
        self.boots += 1
        self.loaded = self.boots_with or self.on_disk
        self.restart_docker()
