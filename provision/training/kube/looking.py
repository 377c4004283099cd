"""Read jobs from the cluster."""

from provision.errors import Refused
from provision.training.kube import obstacles
from provision.training.kube.client import Cluster, Forbidden
from provision.training.kube.manifests import FORMAT, FORMAT_KEY, JOB_KEY
from provision.training.kube.objects import ClusterJob, Event, Node, Object, Pod
from provision.training.kube.obstacles import Obstacle
from provision.training.kube.standing import Standing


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


def look(cluster: Cluster, name: str) -> Standing | None:
    job = find_job(cluster, name)
    return _standing(job, pods_of(cluster, name)) if job else None


def look_at_all(cluster: Cluster) -> list[Standing]:
    jobs = [job for job in cluster.find(ClusterJob, labels=JOB_KEY) if job.belongs_to(job.name)]
    pods = cluster.find(Pod, labels=JOB_KEY)
    return [_standing(job, pods) for job in jobs]


def obstacle_of(cluster: Cluster, standing: Standing) -> Obstacle | None:
    job = standing.job
    if standing.has_started or standing.ending:
        return None
    if len(standing.pods) < job.spec.completions:
        return obstacles.without_pods(job, _events(cluster, job))
    waiting = [pod for pod in standing.pods if not pod.has_started]
    if pod := next((pod for pod in waiting if not pod.spec.node_name), None):
        return obstacles.unscheduled(job, pod, _events(cluster, pod), _nodes(cluster))
    pod = min(waiting, key=_is_only_slow)
    return obstacles.on_its_node(pod, _events(cluster, pod))


def _is_only_slow(pod: Pod) -> bool:
    return not pod.state.waiting or pod.state.waiting.reason == "ContainerCreating"


def _standing(job: ClusterJob, pods: list[Pod]) -> Standing:
    its_own = (pod for pod in pods if pod.is_owned_by(job))
    return Standing(job, tuple(sorted(its_own, key=lambda pod: pod.rank)))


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
