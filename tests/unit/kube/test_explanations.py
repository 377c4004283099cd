"""The states that a cluster of one steady node cannot reach. tests/kube has the others."""

import msgspec
import pytest

from provision.training.kube import pending_reasons
from provision.training.kube.objects import ClusterJob, Event, Node, Pod
from provision.training.kube.status import ClusterJobStatus

NOON, LATER = "2026-01-31T12:00:00Z", "2026-01-31T12:00:09Z"
GKE_LABEL = "cloud.google.com/gke-accelerator"


def conditions(**statuses):
    return [{"type": kind, "status": str(status)} for kind, status in statuses.items()]


def job(gpus=1, pods=1, selector=None, **statuses):
    container = {"name": "job", "resources": {"limits": {"nvidia.com/gpu": str(gpus)}}}
    template = {"spec": {"containers": [container], "nodeSelector": selector or {}}}
    spec = {"completions": pods, "template": template}
    return msgspec.convert(
        {"spec": spec, "status": {"conditions": conditions(**statuses)}}, ClusterJob
    )


def pod(code=None, at=NOON, going=False, status=None, **statuses):
    ended = {"terminated": {"exitCode": code, "finishedAt": at}}
    containers = [{"name": "job", "state": {"running": {}} if code is None else ended}]
    status = {
        "containerStatuses": containers,
        "conditions": conditions(**statuses),
        **(status or {}),
    }
    metadata = {"deletionTimestamp": LATER if going else None}
    return msgspec.convert({"metadata": metadata, "status": status}, Pod)


def node(gpus, labels=None):
    status = {"allocatable": {"nvidia.com/gpu": str(gpus)}}
    return msgspec.convert({"metadata": {"labels": labels or {}}, "status": status}, Node)


def unscheduled(wanted, nodes, events=(), said="0/2 nodes: 2 Insufficient nvidia.com/gpu."):
    condition = {"type": "PodScheduled", "status": "False", "message": said}
    waiting = msgspec.convert({"status": {"conditions": [condition]}}, Pod)
    return pending_reasons.unscheduled(wanted, waiting, events, nodes)


@pytest.mark.parametrize(
    ("wanted", "nodes", "cause", "permanent"),
    [
        (job(8), [node(4), node(4)], "kube-too-many-gpus", True),
        (job(3, pods=3), [node(4), node(4)], "kube-too-many-gpus", True),
        (job(2, pods=4), [node(4), node(4)], "kube-gpus-busy", False),
        (job(8, selector={"a": "b"}), [node(8), node(1, {"a": "b"})], "kube-too-many-gpus", True),
        (job(), [], "kube-no-gpu-nodes", True),
        (job(), [node(0, {GKE_LABEL: "nvidia-l4"})], "kube-gpus-not-ready", False),
        (job(64), None, "kube-gpus-busy", False),
    ],
)
def test_a_shortage_is_told_from_a_queue(wanted, nodes, cause, permanent):
    found = unscheduled(wanted, nodes)
    assert (found.cause, found.permanent) == (cause, permanent)


def test_an_autoscaler_is_waited_for():
    found = unscheduled(job(), [node(0)], [Event(reason="TriggeredScaleUp", message="0->1")])
    assert (found.cause, found.permanent) == ("kube-scaling-up", False)


@pytest.mark.parametrize(
    ("said", "tries", "permanent"),
    [
        ("unexpected EOF", 1, True),
        ("unexpected EOF", 2, False),
        ("403 Forbidden", 2, True),
        (
            "429 Too Many Requests - toomanyrequests: You have reached your pull rate limit",
            1,
            False,
        ),
    ],
)
def test_a_pull_that_may_yet_work_is_waited_for(said, tries, permanent):
    waiting = [{"name": "job", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    events = [
        Event(reason="Pulling", count=tries),
        Event(reason="Failed", message=f"Failed to pull image: {said}"),
    ]
    found = pending_reasons.on_its_node(pod(status={"containerStatuses": waiting}), events)
    assert said in found.summary and found.permanent == permanent


def test_any_other_reason_is_given_in_the_schedulers_words():
    found = unscheduled(job(), [node(1)], said="0/1 nodes: 1 Insufficient cpu. preemption: none")
    assert found.summary == "no node can take it: 0/1 nodes: 1 Insufficient cpu."


@pytest.mark.parametrize(
    ("wanted", "pods", "state", "code", "is_over"),
    [
        (job(pods=2), [pod(0), pod()], "running", None, False),
        (job(pods=2), [pod(0), pod(0)], "finished", 0, True),
        (job(pods=2), [pod(143, going=True), pod(7, at=LATER)], "failed", 7, True),
        (job(pods=2), [pod(1, at=LATER), pod(7)], "failed", 7, True),
        (job(pods=2), [pod(), pod(7)], "failed", 7, False),
        (job(Complete=True), [], "finished", 0, True),
        (job(Failed=True), [], "lost", None, True),
        (job(FailureTarget=True), [pod(going=True)], "running", None, False),
        (job(), [pod(going=True, DisruptionTarget=True)], "lost", None, False),
        (job(), [pod(0, going=True)], "lost", None, True),
        (job(), [pod(143, going=True, DisruptionTarget=True)], "lost", None, True),
        (job(), [pod(137, status={"phase": "Failed", "reason": "Evicted"})], "lost", None, True),
        (job(), [pod(Ready=False, ContainersReady=True)], "unknown", None, False),
        (job(), [pod(going=True, Ready=False, ContainersReady=True)], "lost", None, True),
    ],
)
def test_only_a_program_that_ended_by_itself_has_an_exit_code(wanted, pods, state, code, is_over):
    job_status = ClusterJobStatus(wanted, tuple(pods))
    assert (job_status.row.state, job_status.row.exit_code, job_status.is_over) == (
        state,
        code,
        is_over,
    )
