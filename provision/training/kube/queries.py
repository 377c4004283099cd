"""Read jobs from the cluster."""

from provision.errors import Refused
from provision.training.kube import pending_reasons
from provision.training.kube.client import Cluster, Forbidden
from provision.training.kube.manifests import FORMAT, FORMAT_KEY, JOB_KEY
from provision.training.kube.objects import ClusterJob, Event, Node, Object, Pod
from provision.training.kube.pending_reasons import PendingReason
from provision.training.kube.status import ClusterJobStatus


def find_job(cluster: Cluster, name: str) -> ClusterJob | None:
    job = cluster.get(ClusterJob, name)
    if job and not job.belongs_to(name):
        raise Refused(f"submit did not make the Job {name}, so it is left alone")
    if job and job.metadata.annotations.get(FORMAT_KEY, FORMAT) != FORMAT:
        raise Refused(f"a later gpu-provision submitted {name}", fix="upgrade this one")
    return job


def pods_of(cluster: Cluster, name: str) -> list[Pod]:
    """Kubernetes' own label is asked for too, since a copy of our manifest keeps ours."""
    return cluster.find(Pod, labels=f"{JOB_KEY}={name},job-name={name}")


def read_status(cluster: Cluster, name: str) -> ClusterJobStatus | None:
    job = find_job(cluster, name)
    return _job_status(job, pods_of(cluster, name)) if job else None


def read_statuses(cluster: Cluster) -> list[ClusterJobStatus]:
    jobs = [job for job in cluster.find(ClusterJob, labels=JOB_KEY) if job.belongs_to(job.name)]
    pods = cluster.find(Pod, labels=JOB_KEY)
    return [_job_status(job, pods) for job in jobs]


def pending_reason(cluster: Cluster, job_status: ClusterJobStatus) -> PendingReason | None:
    job = job_status.job
    if job_status.has_started or job_status.ending:
        return None
    if len(job_status.pods) < job.spec.completions:
        return pending_reasons.without_pods(job, _events(cluster, job))
    waiting = [pod for pod in job_status.pods if not pod.has_started]
    if pod := next((pod for pod in waiting if not pod.spec.node_name), None):
        return pending_reasons.unscheduled(job, pod, _events(cluster, pod), _nodes(cluster))
    pod = min(waiting, key=_is_starting)
    return pending_reasons.on_its_node(pod, _events(cluster, pod))


def _is_starting(pod: Pod) -> bool:
    return not pod.state.waiting or pod.state.waiting.reason == "ContainerCreating"


def _job_status(job: ClusterJob, pods: list[Pod]) -> ClusterJobStatus:
    its_own = (pod for pod in pods if pod.is_owned_by(job))
    return ClusterJobStatus(job, tuple(sorted(its_own, key=lambda pod: pod.rank)))


def _events(cluster: Cluster, about: Object) -> list[Event]:
    try:
        return cluster.find(Event, fields=f"involvedObject.uid={about.metadata.uid}")
    except Forbidden:
        return []


def _nodes(cluster: Cluster) -> list[Node] | None:
    try:
        return cluster.find(Node)
    except Forbidden:
        return None
