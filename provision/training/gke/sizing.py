"""Decide a new cluster's nodes, and whether its zone and the project's quotas allow them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from provision.catalog import gke as catalog
from provision.config.validation import did_you_mean
from provision.errors import BadInput, Refused
from provision.training.gke import causes
from provision.training.gke.cluster_spec import Nodes, region_of
from provision.training.gke.resources import AcceleratorType, MachineType, Quota

_DEFAULT_GPU = "nvidia-l4"
_EVERYWHERE = "GPUS_ALL_REGIONS"
_ZONES_NAMED = 8


@dataclass(frozen=True)
class Size:
    nodes: int
    machine_type: str
    accelerator: str
    gpu_count: int
    spot: bool

    def __str__(self) -> str:
        machines = f"{self.nodes} x {'Spot ' if self.spot else ''}{self.machine_type}"
        return f"{machines}, each with {self.gpu_count} x {self.accelerator}"


def named_gpu(nodes: Nodes) -> str | None:
    """None when the machine type decides."""
    return nodes.accelerator or (None if nodes.machine_type else _DEFAULT_GPU)


def machine_type(nodes: Nodes) -> str:
    if nodes.machine_type:
        return nodes.machine_type
    gpu, count = nodes.accelerator or _DEFAULT_GPU, nodes.gpu_count or 1
    machines = catalog.accelerator(gpu).machines
    if count not in machines:
        counts = f", or a --gpu-count of {' or '.join(map(str, machines))}" if machines else ""
        raise BadInput(
            f"no machine type is known for {count} x {gpu}", fix=f"give --machine-type{counts}"
        )
    return machines[count]


def size(nodes: Nodes, machine: MachineType) -> Size:
    gpu, count = named_gpu(nodes), nodes.gpu_count or 1
    for built_in in machine.accelerators:
        kind, count = built_in.guest_accelerator_type, built_in.guest_accelerator_count
        if gpu not in (None, kind) or nodes.gpu_count not in (None, count):
            raise BadInput(
                f"{machine.name} always has {count} x {kind}",
                fix="leave out --machine-type, or --accelerator and --gpu-count",
            )
        gpu = kind
    if gpu is None:
        raise BadInput(f"{machine.name} has no GPU of its own", fix="add --accelerator")
    return Size(nodes.count or 1, machine.name, gpu, count, nodes.spot)


def require_available(nodes: Nodes, zone: str, offers: Sequence[AcceleratorType] | None) -> None:
    gpu = named_gpu(nodes)
    if gpu is None or offers is None:
        return
    most = {
        each.zone.rpartition("/")[2]: each.maximum_cards_per_instance
        for each in offers
        if each.name == gpu
    }
    if not most:
        names = {each.name for each in offers}
        longer = [name for name in names if name.endswith(f"-{gpu.removeprefix('nvidia-')}")]
        hint = did_you_mean(gpu, longer, 0) or did_you_mean(gpu, names)
        fix = "see those that it has: gcloud compute accelerator-types list"
        raise BadInput(f"Google Cloud has no GPU called {gpu}.{hint}", fix=fix)
    if zone not in most:
        near = sorted(most, key=lambda each: (_distance(each, zone), each))[:_ZONES_NAMED]
        fix = f"choose another --zone, such as {', '.join(near)}"
        raise Refused(f"{zone} has no {gpu}", fix=fix, cause="gke-not-in-zone")
    if (nodes.gpu_count or 1) > most[zone]:
        fix = "lower --gpu-count, and raise --nodes"
        raise BadInput(f"a node in {zone} can have at most {most[zone]} x {gpu}", fix=fix)


def check_on_demand(size: Size) -> Iterator[str]:
    """GKE would object only after the repository is made. Yields what could not be checked."""
    gpu, machine = catalog.accelerator(size.accelerator), size.machine_type
    if size.spot:
        return
    if machine in gpu.spot_only:
        others = [
            f"{name} with {count} GPUs"
            for count, name in gpu.machines.items()
            if name not in gpu.spot_only
        ]
        raise Refused(
            f"Google sells {machine} only as Spot or Flex-start, and not on demand",
            fix=", or choose ".join(["add --spot, for nodes that Google may take back", *others]),
        )
    if machine in gpu.spot_or_reserved:
        yield f"{machine} is not sold on demand: without a reservation for it, add --spot"


def check_quotas(size: Size, quotas: Mapping[str, Quota], project: str) -> Iterator[str]:
    """GKE may find out only after it has made half a cluster. Yields what could not be checked."""
    metric, wanted = catalog.accelerator(size.accelerator).quota or "", size.nodes * size.gpu_count
    preemptible = quotas.get(f"PREEMPTIBLE_{metric}")
    # Spot machines draw on the ordinary quota until they are granted one of their own.
    own = preemptible if size.spot and preemptible and preemptible.limit else quotas.get(metric)
    short = [
        f"{quota.metric} has {max(quota.limit - quota.usage, 0):g} free of {quota.limit:g}"
        for quota in (own, quotas.get(_EVERYWHERE))
        if quota and 0 <= quota.limit < quota.usage + wanted
    ]
    if short:
        message = f"the project's quota is too small for {wanted} x {size.accelerator}"
        raise causes.error("gke-quota", f"{message}: {', and '.join(short)}", project)
    if own is None:
        yield f"the quota for {size.accelerator} could not be checked beforehand"


def _distance(one: str, other: str) -> int:
    return (region_of(one) != region_of(other)) + (one.split("-")[0] != other.split("-")[0])
