"""The parts of gcloud's JSON that we use. It leaves out a key whose value is empty."""

import msgspec


class Resource(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Settings(Resource, frozen=True):
    core: dict[str, object] = {}
    compute: dict[str, object] = {}


class Named(Resource, frozen=True):
    name: str


class ApiService(Resource, frozen=True):
    config: Named


class Billing(Resource, frozen=True):
    billing_enabled: bool = False


class DriverInstallation(Resource, frozen=True):
    gpu_driver_version: str = ""


class Gpus(Resource, frozen=True):
    accelerator_type: str
    accelerator_count: int  # In quotes, as Google writes every 64-bit number.
    gpu_driver_installation_config: DriverInstallation = DriverInstallation()


class NodeConfig(Resource, frozen=True):
    machine_type: str = ""
    accelerators: tuple[Gpus, ...] = ()
    spot: bool = False


class GkeCondition(Resource, frozen=True):
    message: str = ""


class Stateful(Named, frozen=True):
    status: str = ""
    status_message: str = ""
    conditions: tuple[GkeCondition, ...] = ()

    @property
    def problem(self) -> str:
        said = (self.status_message, *(each.message for each in self.conditions))
        return "; ".join(dict.fromkeys(filter(None, said))) or "GKE gives no reason"


class Pool(Stateful, frozen=True):
    config: NodeConfig = NodeConfig()

    def __str__(self) -> str:
        config = self.config
        gpus = (f"{g.accelerator_count} x {g.accelerator_type}" for g in config.accelerators)
        machine = f"Spot {config.machine_type}" if config.spot else config.machine_type
        return f"{machine} with {', '.join(gpus) or 'no GPU'}"


class Autopilot(Resource, frozen=True):
    enabled: bool = False


class GkeCluster(Stateful, frozen=True, kw_only=True):
    location: str
    endpoint: str = ""
    current_node_count: int = 0
    node_pools: tuple[Pool, ...] = ()
    resource_labels: dict[str, str] = {}
    autopilot: Autopilot = Autopilot()


class ArtifactRepository(Named, frozen=True):
    format: str = ""


class AcceleratorType(Named, frozen=True):
    zone: str  # A URL.
    maximum_cards_per_instance: int


class BuiltInGpus(Resource, frozen=True):
    guest_accelerator_type: str
    guest_accelerator_count: int


class MachineType(Named, frozen=True):
    accelerators: tuple[BuiltInGpus, ...] = ()


class Quota(Resource, frozen=True):
    metric: str
    limit: float = 0
    usage: float = 0


class Quotas(Resource, frozen=True):
    quotas: tuple[Quota, ...] = ()


class PersistentDisk(Named, frozen=True):
    size_gb: int = 0
    labels: dict[str, str] = {}
