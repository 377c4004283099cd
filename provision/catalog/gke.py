"""Google Cloud's GPUs: the machines that carry each, and its quota."""

from dataclasses import dataclass, field

from provision import catalog


@dataclass(frozen=True)
class Accelerator:
    quota: str | None = None
    machines: dict[int, str] = field(default_factory=dict)  # By the number of GPUs.
    spot_only: tuple[str, ...] = ()  # Machine types.
    spot_or_reserved: tuple[str, ...] = ()


def accelerator(name: str) -> Accelerator:
    return accelerators().get(name, Accelerator())


def accelerators() -> dict[str, Accelerator]:
    return catalog.load("gke", dict[str, Accelerator])
