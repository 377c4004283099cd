"""The exact content of the files that set-up consults or edits."""

import base64
import hashlib
import io
import shlex
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass, field

from provision.facts.collector import Collector, Outputs

DAEMON_JSON = "/etc/docker/daemon.json"
NOUVEAU_BLACKLIST = "/etc/modprobe.d/gpu-provision-nouveau.conf"
MODULE_OPTIONS = "/etc/modprobe.d/gpu-provision-nvidia.conf"
KERNEL_OPTIONS = "/etc/default/grub.d/zz-gpu-provision.cfg"  # The last one wins.
PERSISTENCE_OVERRIDE = "/etc/systemd/system/nvidia-persistenced.service.d/gpu-provision.conf"
CDI_OVERRIDE = "/etc/systemd/system/nvidia-cdi-refresh.service.d/gpu-provision.conf"
FABRIC_MODULES = "/etc/modules-load.d/gpu-provision-fabric.conf"
APT_PROXY = "/etc/apt/apt.conf.d/99gpu-provision-proxy"
APT_PROXY_LOGIN = "/etc/apt/auth.conf.d/gpu-provision-proxy.conf"
DOCKER_PROXY = "/etc/docker/gpu-provision-proxy.env"
DOCKER_PROXY_UNIT = "/etc/systemd/system/docker.service.d/gpu-provision-proxy.conf"
DOCKER_BRIDGES = "/etc/systemd/system/docker.service.d/gpu-provision-bridges.conf"
SITE_CA = "/usr/local/share/ca-certificates/gpu-provision.crt"
UPDATE_RULES = "/etc/apt/apt.conf.d/52gpu-provision-driver"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
KEYRINGS = "/etc/apt/keyrings"

_WANTED = (
    "/etc/apt/sources.list",
    "/etc/apt/sources.list.d/*.list",
    "/etc/apt/sources.list.d/*.sources",
    "/etc/apt/preferences.d/gpu-provision-*",
    f"{KEYRINGS}/gpu-provision-*",
    DAEMON_JSON,
    NOUVEAU_BLACKLIST,
    MODULE_OPTIONS,
    KERNEL_OPTIONS,
    PERSISTENCE_OVERRIDE,
    CDI_OVERRIDE,
    FABRIC_MODULES,
    APT_PROXY,
    APT_PROXY_LOGIN,
    DOCKER_PROXY,
    DOCKER_PROXY_UNIT,
    DOCKER_BRIDGES,
    SITE_CA,
    UPDATE_RULES,
    CONTAINERD_CONFIG,
)


@dataclass(frozen=True)
class Files:
    # Not shown, since these files may hold passwords. Bytes that are not UTF-8 survive.
    texts: dict[str, str] = field(default_factory=dict, repr=False)

    def get(self, path: str) -> str | None:
        return self.texts.get(path)


def parse(outputs: Outputs) -> Files:
    texts = {}
    archive = base64.b64decode(outputs["tar"].checked(), validate=True)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if content := tar.extractfile(member):
                texts[member.name] = content.read().decode(errors="surrogateescape")
    return Files(texts)


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def digest(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(encoded(text)).hexdigest()


def collector(more: Iterable[str] = ()) -> Collector[Files]:
    # Without --hard-dereference, a file that is named twice would be stored only once.
    command = f"""
        for file in {" ".join(_WANTED)} {shlex.join(more)}; do
            [ ! -f "$file" ] || printf '%s\\0' "$file"
        done | tar --create --absolute-names --dereference --hard-dereference \\
            --null --files-from=- | base64 -w0"""
    return Collector("files", {"tar": command}, parse)


COLLECTOR = collector()
