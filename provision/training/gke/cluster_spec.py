"""What the user asks for. None means that they did not say."""

import re
from dataclasses import dataclass

from provision.errors import BadInput

ZONE = r"[a-z]+-[a-z]+\d+-[a-z0-9]+"
_WORD = r"[a-z]([a-z0-9-]*[a-z0-9])?"
_SCOPE = r"[a-z][a-z-]*|https://[\w./-]+"
_MOST_NODES = 1000  # GKE's limit for one pool in one zone.
_MOST_GPUS = 16


@dataclass(frozen=True)
class ClusterAddress:
    name: str
    project: str | None = None
    location: str | None = None

    def __post_init__(self) -> None:
        _require_name("--name", self.name, 40)
        project = "a project's id, not its name or number: see `gcloud projects list`"
        _require("--project", self.project, rf"([a-z0-9][a-z0-9.-]*:)?{_WORD}", project)
        _require("--zone", self.location, rf"{ZONE}|[a-z]+-[a-z]+\d+", "like us-central1-a")


@dataclass(frozen=True)
class Nodes:
    count: int | None = None
    accelerator: str | None = None
    gpu_count: int | None = None
    machine_type: str | None = None
    spot: bool = False
    driver: str | None = None
    scopes: str | None = None
    service_account: str | None = None

    def __post_init__(self) -> None:
        for flag, number, most in (
            ("--nodes", self.count, _MOST_NODES),
            ("--gpu-count", self.gpu_count, _MOST_GPUS),
        ):
            if number is not None and not 1 <= number <= most:
                raise BadInput(f"{flag} must be from 1 to {most}, not {number}")
        one_type = "one type, like nvidia-l4; the number goes in --gpu-count"
        _require("--accelerator", self.accelerator, _WORD, one_type)
        _require("--machine-type", self.machine_type, _WORD, "like g2-standard-8")
        _require("--driver", self.driver, "default|latest|disabled", "default, latest or disabled")
        _require("--scopes", self.scopes, f"({_SCOPE})(,({_SCOPE}))*", "like gke-default,bigquery")
        _require("--service-account", self.service_account, r"\w[\w.-]*@[\w.-]+", "an address")


@dataclass(frozen=True)
class ClusterSpec:
    address: ClusterAddress
    nodes: Nodes
    repository: str | None
    may_create: bool

    def __post_init__(self) -> None:
        _require_name("--repository", self.repository, 63)


def region_of(location: str) -> str:
    return "-".join(location.split("-")[:2])


def _require_name(flag: str, name: str | None, longest: int) -> None:
    shape = f"up to {longest} lower-case letters, digits and inner hyphens, with a letter first"
    _require(flag, name, rf"(?=.{{1,{longest}}}$){_WORD}", shape)


def _require(flag: str, text: str | None, pattern: str, shape: str) -> None:
    """Each becomes an argument of gcloud, which gives a meaning to commas and leading hyphens."""
    if text is not None and not re.fullmatch(pattern, text, re.ASCII):
        raise BadInput(f"{flag} cannot be {text[:80]!r}: it must be {shape}")
