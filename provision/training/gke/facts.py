"""Read a project through gcloud. None stands for what the account may not see."""

from dataclasses import dataclass
from typing import TypeVar

from provision.errors import ProvisionError, Refused
from provision.training.gke import causes, resources
from provision.training.gke.cluster_spec import ClusterAddress, region_of
from provision.training.gke.gcloud import Gcloud
from provision.training.gke.resources import AcceleratorType, GkeCluster, PersistentDisk, Quota

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    id: str
    default_zone: str | None


def project(gcloud: Gcloud, address: ClusterAddress) -> Project:
    settings = gcloud.read("read gcloud's settings", resources.Settings, "config", "list")
    chosen, account = address.project or settings.core.get("project"), settings.core.get("account")
    if not chosen:
        raise causes.error("gke-no-project" if account else "gcloud-login")
    zone = settings.compute.get("zone")
    return Project(str(chosen), str(zone) if zone else None)


def apis(gcloud: Gcloud) -> set[str] | None:
    command = ("services", "list", "--enabled")
    found = _read_if_allowed(gcloud, "list the APIs", list[resources.ApiService], *command)
    return None if found is None else {service.config.name for service in found}


def is_billed(gcloud: Gcloud) -> bool | None:
    command = ("billing", "projects", "describe", gcloud.project)
    found = _read_if_allowed(gcloud, "read the billing", resources.Billing, *command)
    return None if found is None else found.billing_enabled


def clusters(gcloud: Gcloud, name: str) -> list[GkeCluster]:
    """Those of this name, wherever they are."""
    found = gcloud.read("list the clusters", list[GkeCluster], "container", "clusters", "list")
    return [cluster for cluster in found if cluster.name == name]


def repository(gcloud: Gcloud, name: str, location: str) -> resources.ArtifactRepository | None:
    command = ("artifacts", "repositories", "list", f"--location={region_of(location)}")
    found = gcloud.read("list the image repositories", list[resources.ArtifactRepository], *command)
    return next((each for each in found if each.name.rpartition("/")[2] == name), None)


def accelerators(gcloud: Gcloud) -> list[AcceleratorType] | None:
    command = ("compute", "accelerator-types", "list")
    return _read_if_allowed(gcloud, "list the GPUs", list[AcceleratorType], *command)


def machine(gcloud: Gcloud, name: str, zone: str) -> resources.MachineType:
    command = ("compute", "machine-types", "describe", name, f"--zone={zone}")
    try:
        return gcloud.read("look up the machine type", resources.MachineType, *command)
    except ProvisionError as error:
        if error.cause != "gke-not-in-zone":
            raise
        raise Refused(
            f"{zone} has no machine type {name}",
            fix=f"see those that it has: gcloud compute machine-types list --zones={zone}",
            cause="gke-not-in-zone",
        ) from None


def quotas(gcloud: Gcloud, zone: str) -> dict[str, Quota]:
    def of(*command: str) -> tuple[Quota, ...]:
        found = _read_if_allowed(gcloud, "read the quotas", resources.Quotas, *command)
        return found.quotas if found else ()

    everywhere = of("compute", "project-info", "describe")
    here = of("compute", "regions", "describe", region_of(zone))
    return {quota.metric: quota for quota in (*everywhere, *here)}


def volumes(gcloud: Gcloud, cluster: GkeCluster) -> list[PersistentDisk] | None:
    """The disks of volume claims, but for other clusters'. Not every one says whose it is."""
    command = ("compute", "disks", "list")
    disks = _read_if_allowed(gcloud, "list the disks", list[PersistentDisk], *command)
    if disks is None:
        return None
    return [
        disk
        for disk in disks
        if "pvc-" in disk.name
        and disk.labels.get("goog-k8s-cluster-name", cluster.name) == cluster.name
        and disk.labels.get("goog-k8s-cluster-location", cluster.location) == cluster.location
    ]


def _read_if_allowed(gcloud: Gcloud, what: str, kind: type[T], *arguments: str) -> T | None:
    """A role that may create clusters need not let one see billing, quotas or disks."""
    try:
        return gcloud.read(what, kind, *arguments)
    except ProvisionError as error:
        if error.cause in ("gke-permission", "gke-api-disabled"):
            return None
        raise
