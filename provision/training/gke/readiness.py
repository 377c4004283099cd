"""Decide whether the project, this machine and an existing cluster will do."""

from collections.abc import Iterator, Sequence, Set

from provision.errors import BadInput, Busy, Failed, Refused
from provision.training.gke import causes
from provision.training.gke.changes import ClusterLocation
from provision.training.gke.cluster_spec import ClusterAddress, ClusterSpec, Nodes
from provision.training.gke.resources import GkeCluster, Pool


def require_apis(spec: ClusterSpec, project: str, enabled: Set[str] | None) -> None:
    """All that are missing, at once. When they cannot be listed, gcloud names each in its turn."""
    names = ["container", "compute"] if spec.may_create else ["container"]
    names += ["artifactregistry"] if spec.repository else []
    needed = [f"{name}.googleapis.com" for name in names]
    if enabled is not None and (missing := [api for api in needed if api not in enabled]):
        message = f"project {project} has not enabled {', '.join(missing)}"
        raise causes.error("gke-api-disabled", message, project, " ".join(missing))


def find_cluster(address: ClusterAddress, same_name: Sequence[GkeCluster]) -> GkeCluster | None:
    """gcloud's default zone never chooses between two, since it is easily forgotten."""
    found = [each for each in same_name if address.location in (None, each.location)]
    if len(found) > 1:
        raise BadInput(f"there are clusters of that name in {places(found)}", fix="add --zone")
    return next(iter(found), None)


def places(clusters: Sequence[GkeCluster]) -> str:
    return " and ".join(each.location for each in clusters)


def require_working(cluster: GkeCluster, place: ClusterLocation) -> None:
    if cluster.status == "STOPPING":
        raise Busy("the cluster is being deleted", fix="run the same command once it has gone")
    pools = _with_gpus(cluster)
    if cluster.status == "ERROR":
        said = cluster.problem
    elif pools and all(pool.status == "ERROR" for pool in pools):
        said = pools[0].problem
    else:
        return
    error = causes.diagnose("the cluster exists, and does not work", said, place.project)
    first = f"delete it, since it may cost money: {place.how_to_delete}"
    raise Failed(str(error), fix=f"{first}\n    then {error.fix}", cause=error.cause)


def require_as_asked(cluster: GkeCluster, nodes: Nodes) -> None:
    """A script that asks for H100s must not go on with T4s."""
    asks = nodes.accelerator or nodes.gpu_count or nodes.machine_type or nodes.spot
    if not asks or cluster.autopilot.enabled:
        return
    if not any(_fits(pool, nodes) for pool in cluster.node_pools):
        has = "; ".join(map(str, cluster.node_pools)) or "no nodes"
        raise Refused(
            f"the cluster exists with other nodes than these flags ask for: {has}",
            fix="leave those flags out to use it as it is, or choose another --name",
        )


def cluster_notes(cluster: GkeCluster, nodes: Nodes) -> Iterator[str]:
    for part in (cluster, *cluster.node_pools):
        if part.status in ("DEGRADED", "ERROR", "RUNNING_WITH_ERROR"):
            yield f"{part.name} is {part.status}: {part.problem}"
    if nodes.count not in (None, cluster.current_node_count):
        yield (
            f"its number of nodes is {cluster.current_node_count}, not {nodes.count}:"
            " `gcloud container clusters resize` changes that"
        )
    if not _with_gpus(cluster) and not cluster.autopilot.enabled:
        yield "it has no nodes with GPUs: `gcloud container node-pools create` adds some"
    gpus = [each for pool in cluster.node_pools for each in pool.config.accelerators]
    installers = {each.gpu_driver_installation_config.gpu_driver_version for each in gpus}
    if "INSTALLATION_DISABLED" in installers:
        yield "GKE installs no driver on its nodes: GPU jobs wait until something else does"


def _with_gpus(cluster: GkeCluster) -> list[Pool]:
    return [pool for pool in cluster.node_pools if pool.config.accelerators]


def _fits(pool: Pool, nodes: Nodes) -> bool:
    config = pool.config
    return (
        nodes.machine_type in (None, config.machine_type)
        and config.spot >= nodes.spot
        and any(
            nodes.accelerator in (None, gpus.accelerator_type)
            and nodes.gpu_count in (None, gpus.accelerator_count)
            for gpus in config.accelerators
        )
    )
