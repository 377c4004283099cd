"""What each release of the lab's distributions has on offer."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Release:
    version: str
    codename: str
    base: str  # The Debian release whose programs really run.
    kernel: str
    newer_kernel: str  # On offer, and not installed.
    docker: str
    gcc: int  # The default one.
    kernel_gcc: int
    archive_drivers: tuple[str, ...] = ()
    server_drivers: tuple[str, ...] = ()  # With signed modules and Fabric Manager.
    ppa_drivers: tuple[str, ...] = ()
    cuda_drivers: tuple[str, ...] = ()
    transitional: dict[str, int] = field(default_factory=dict)  # Version: the branch it installs.
    distribution: str = "ubuntu"
    flavour: str = "generic"
    from_installer: bool = False  # With GRUB and the kernel's headers, unlike a minimal image.
    real_driver: bool = False  # Debian's own kernel, DKMS and NVIDIA packages.

    @property
    def name(self):
        return self.codename + "-real" * self.real_driver

    @property
    def archive(self):
        if self.distribution == "ubuntu":
            return "archive.ubuntu.com/ubuntu"
        return f"debian.example.org/{self.name}"

    @property
    def cuda_key(self):
        return {"26.04": "60DF8A40", "13": "8793F200"}.get(self.version, "3bf863cc")


BIONIC = Release(
    *("18.04", "bionic", "bullseye", "4.15.0-212-generic", "4.15.0-213-generic", "24.0.2", 7, 7),
    archive_drivers=("470.182.03", "525.105.17"),
    server_drivers=("470.182.03",),
    ppa_drivers=("470.256.02", "525.147.05", "530.41.03"),
)
FOCAL = Release(
    *("20.04", "focal", "bullseye", "5.4.0-215-generic", "5.4.0-216-generic", "28.1.1", 9, 9),
    archive_drivers=("535.230.02",),
    server_drivers=("470.256.02", "535.230.02"),
    ppa_drivers=("570.133.07",),
    transitional={"470.256.02": 535},
)
JAMMY = Release(
    *("22.04", "jammy", "bookworm", "6.8.0-84-generic", "6.8.0-87-generic", "29.9.0", 11, 12),
    archive_drivers=("580.95.05",),
    server_drivers=("580.126.20", "595.91.07"),
    ppa_drivers=("580.178.04",),
    flavour="generic-hwe-22.04",
    from_installer=True,
)
NOBLE = Release(
    *("24.04", "noble", "trixie", "6.8.0-85-generic", "6.8.0-90-generic", "29.9.0", 13, 13),
    archive_drivers=("580.95.05", "595.91.07"),
    server_drivers=("580.126.20",),
    ppa_drivers=("580.178.04", "595.91.07", "620.73.04"),
    cuda_drivers=("580.95.05", "580.178.04", "595.91.07", "620.70.06"),
    transitional={"535.309.01": 580, "570.211.01": 580},
)
RESOLUTE = Release(
    *("26.04", "resolute", "trixie", "7.0.0-14-generic", "7.0.0-15-generic", "29.9.0", 15, 15),
    archive_drivers=("580.142", "595.91.07"),
    server_drivers=("580.126.20", "595.91.07"),
    ppa_drivers=("620.73.04",),
)
TRIXIE = Release(
    *("13", "trixie", "trixie", "6.12.57+deb13-amd64", "6.12.63+deb13-amd64", "29.9.0", 14, 14),
    archive_drivers=("550.163.01",),
    cuda_drivers=("595.91.07", "620.70.06"),
    distribution="debian",
    flavour="amd64",
)
TRIXIE_REAL = replace(TRIXIE, real_driver=True)
