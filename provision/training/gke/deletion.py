"""`gke.delete`: remove one cluster, and say what stays."""

from provision.plan.plan import Plan
from provision.training.gke import changes, facts, readiness
from provision.training.gke.base import GkeTask, had_no_effect
from provision.training.gke.changes import ClusterLocation
from provision.training.gke.cluster_spec import ClusterAddress
from provision.training.gke.gcloud import Gcloud
from provision.training.gke.resources import GkeCluster

_IMAGES_STAY = "image repositories stay, and cost money: see `gcloud artifacts repositories list`"


class Deletion(GkeTask):
    _cluster: GkeCluster

    def __init__(self, address: ClusterAddress, may_lose_volumes: bool) -> None:
        super().__init__(address)
        self._may_lose_volumes = may_lose_volumes

    def _plan(self, gcloud: Gcloud, project: facts.Project, waits: bool) -> Plan:
        same_name = self._clusters(gcloud, "STOPPING" if waits else None)
        cluster = readiness.find_cluster(self.address, same_name)
        if cluster is None and same_name:
            elsewhere = f"the one in {readiness.places(same_name)} stays"
            return Plan(notes=(f"{self.address.location} has no such cluster; {elsewhere}",))
        if cluster is None:
            return Plan(notes=(f"project {project.id} has no cluster of that name",))
        self._cluster, self.details["zone"] = cluster, cluster.location
        risks = changes.check_volumes(facts.volumes(gcloud, cluster), self._may_lose_volumes)
        place = ClusterLocation(cluster.name, project.id, cluster.location)
        return Plan((changes.delete_cluster(place, cluster),), (*risks, _IMAGES_STAY))

    def _prove(self, gcloud: Gcloud) -> list[str]:
        remaining = self._clusters(gcloud, "STOPPING")
        if any(each.location == self._cluster.location for each in remaining):
            raise had_no_effect("delete the cluster")
        disks = facts.volumes(gcloud, self._cluster)
        kept = [f"these disks stay, and cost money: {changes.listed(disks)}"] if disks else []
        return [*kept, _IMAGES_STAY]

    def _failure_notes(self, gcloud: Gcloud, is_cut_short: bool) -> list[str]:
        if is_cut_short:
            return ["GKE may go on deleting the cluster: the same command waits for that"]
        return ["the cluster costs money until it has gone"]
