"""Each change, with the gcloud command that makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from provision.errors import Refused
from provision.steps.changes import Run
from provision.training.gke.client import Client
from provision.training.gke.cluster_spec import Nodes, region_of
from provision.training.gke.resources import ArtifactRepository, GkeCluster, PersistentDisk
from provision.training.gke.sizing import Size

_LABEL, _OURS = "created-by", "gpu-provision"
_SCOPES = "gke-default,storage-rw"  # So that a job can write its results to a bucket.
CLUSTER, IMAGES, CLIENT = "cluster", "images", "client"  # Steps. Only the last is free and local.


@dataclass(frozen=True)
class ClusterLocation:
    name: str
    project: str
    location: str

    @property
    def context(self) -> str:
        return f"gke_{self.project}_{self.location}_{self.name}"

    @property
    def registry(self) -> str:
        return f"{region_of(self.location)}-docker.pkg.dev"

    @property
    def how_to_delete(self) -> str:
        flags = f"--name {self.name} --zone {self.location} --project {self.project}"
        return f"gpu-provision gke.delete {flags}"

    def images(self, repository: str) -> str:
        # In an image's name, a project such as example.com:lab has a slash for its colon.
        return f"{self.registry}/{self.project.replace(':', '/')}/{repository}"

    def command(self, verb: str, *flags: str) -> tuple[str, ...]:
        where = (f"--location={self.location}", f"--project={self.project}")
        return ("gcloud", "container", "clusters", verb, self.name, *where, *flags, "--quiet")

    def __str__(self) -> str:
        return f"{self.name} in {self.location}, project {self.project}"


def create_cluster(place: ClusterLocation, size: Size, nodes: Nodes) -> Run:
    # Always said, since the default depends on GKE's version.
    driver = f"gpu-driver-version={nodes.driver or 'default'}"
    command = place.command(
        "create",
        f"--num-nodes={size.nodes}",
        f"--machine-type={size.machine_type}",
        f"--accelerator=type={size.accelerator},count={size.gpu_count},{driver}",
        f"--scopes={nodes.scopes or _SCOPES}",
        f"--labels={_LABEL}={_OURS}",
        *(["--spot"] if size.spot else []),
        *([f"--service-account={nodes.service_account}"] if nodes.service_account else []),
    )
    why = f"{size}. It costs money, busy or idle, until gke.delete"
    return Run(f"create the cluster {place}", (command,), why=why, step=CLUSTER)


def create_repository(place: ClusterLocation, name: str) -> Run:
    where = (f"--location={region_of(place.location)}", f"--project={place.project}")
    flags = ("--repository-format=docker", f"--labels={_LABEL}={_OURS}", "--quiet")
    command = ("gcloud", "artifacts", "repositories", "create", name, *where, *flags)
    why = "for the jobs' images. Storing them costs money"
    return Run(f"create the repository {place.images(name)}", (command,), why=why, step=IMAGES)


def require_docker_format(repository: ArtifactRepository) -> None:
    if repository.format != "DOCKER":
        raise Refused(
            f"{repository.name} holds {repository.format} packages, not images",
            fix="choose another --repository",
        )


def let_docker_push(place: ClusterLocation, client: Client) -> Iterator[Run]:
    if place.registry not in client.registries:
        command = ("gcloud", "auth", "configure-docker", place.registry, "--quiet")
        why = "adds a credential helper to Docker's config.json on this machine"
        yield Run(f"let Docker log in to {place.registry}", (command,), why=why, step=CLIENT)


def fetch_credentials(
    place: ClusterLocation, cluster: GkeCluster | None, client: Client
) -> Iterator[Run]:
    # A cluster that was made again has another address. One reached by name was someone's choice.
    is_fresh = cluster and (
        client.server == f"https://{cluster.endpoint}" or client.server.endswith(".gke.goog")
    )
    if client.context != place.context or not is_fresh:
        why = f"makes {place.context} the current context of your kubeconfig"
        if client.context not in ("", place.context):
            why += f", in place of {client.context}"
        command = place.command("get-credentials")
        yield Run("fetch the cluster's credentials", (command,), why=why, step=CLIENT)


def delete_cluster(place: ClusterLocation, cluster: GkeCluster) -> Run:
    pools = "; ".join(map(str, cluster.node_pools)) or "no pools"
    why = (
        f"its nodes ({cluster.current_node_count}: {pools}) and its load balancers go too."
        " Running jobs are killed, and what they kept on the nodes is lost"
    )
    if cluster.resource_labels.get(_LABEL) != _OURS:
        why += ". It was not made by gke.create"
    return Run(f"delete the cluster {place}", (place.command("delete"),), why=why, step=CLUSTER)


def check_volumes(volumes: Sequence[PersistentDisk] | None, may_lose: bool) -> Iterator[str]:
    """gcloud's help says that GKE tries to delete them with the cluster."""
    if volumes == []:
        return
    which = f": {listed(volumes)}" if volumes else ", and your account cannot list them"
    risk = f"disks of volume claims may be deleted with the cluster{which}"
    if not may_lose:
        fix = "copy what you need from them, or take snapshots; then add --allow-volume-loss"
        raise Refused(risk, fix=fix)
    yield risk


def listed(disks: Sequence[PersistentDisk]) -> str:
    return ", ".join(f"{disk.name} ({disk.size_gb} GB)" for disk in disks)
