"""Take a job off the cluster, with all that was made for it and nothing else."""

import time
from contextlib import suppress

from provision.errors import TimedOut
from provision.training.jobs.description import GRACE
from provision.training.kube import manifests
from provision.training.kube.client import Cluster, Forbidden
from provision.training.kube.objects import KubeService, Object, Pod, Secret
from provision.training.kube.queries import find_job, pods_of


def remove(
    cluster: Cluster, name: str, grace: int = GRACE, only: Object | None = None
) -> list[str]:
    """Returns what it removed. With `only`, a later job of the same name is left alone."""
    job = find_job(cluster, name)
    if only and not (job and job.metadata.uid == only.metadata.uid):
        return []

    def is_its_own(found: Object) -> bool:
        """Someone else may be replacing this job at the same moment."""
        return not (job and found.metadata.owner_references) or found.is_owned_by(job)

    rest = [*filter(None, [job]), *filter(is_its_own, _dependants(cluster, name))]
    pods = [pod for pod in pods_of(cluster, name) if is_its_own(pod)]
    # Pods go first: deleting the Job passes on no grace period, and takes the Service at once.
    # The Job makes no others, since it never retries.
    for pod in pods:
        cluster.delete(pod, max(grace, 1))  # 0 would forget the pod without stopping it.
    try:
        _await_end(cluster, name, pods, grace + cluster.timeout)
    finally:
        for found in rest:
            cluster.delete(found)
    kinds = {Secret: "secret", KubeService: "service", Pod: "pod"}
    return [f"{kinds.get(type(each), 'job')}/{each.name}" for each in (*rest, *pods)]


def _dependants(cluster: Cluster, job: str) -> list[Object]:
    names: list[tuple[type[Object], str]] = [
        (Secret, manifests.variables_secret(job)),
        (Secret, manifests.ngc_secret(job)),
        (KubeService, job),
    ]
    found = []
    for kind, name in names:
        with suppress(Forbidden):  # Kubernetes then removes it with the Job, which owns it.
            found.append(cluster.get(kind, name))
    return [each for each in found if each and each.belongs_to(job)]


def _await_end(cluster: Cluster, name: str, pods: list[Pod], seconds: int) -> None:
    deadline, uids = time.monotonic() + seconds, {pod.metadata.uid for pod in pods}
    while uids and (left := [pod for pod in pods_of(cluster, name) if pod.metadata.uid in uids]):
        if time.monotonic() > deadline:
            raise TimedOut(
                f"the pod {left[0].name} is still stopping after {seconds} s",
                fix=f"check its node: kubectl describe node {left[0].spec.node_name}",
            )
        time.sleep(0.5)
