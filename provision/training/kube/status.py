"""How a job stands, and how it ended."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone

from provision.training.jobs.listing import JobState, Row
from provision.training.kube.objects import ClusterJob, Pod, StateDetails

_NEVER = datetime.max.replace(tzinfo=timezone.utc)


@dataclass(frozen=True)
class Ending:
    code: int | None  # None when the cluster, and not the program, ended the job.
    summary: str
    fix: str | None = None
    cause: str | None = None
    pod: Pod | None = None  # The one that failed first.


@dataclass(frozen=True)
class ClusterJobStatus:
    job: ClusterJob
    pods: tuple[Pod, ...]
    was_removed: bool = False  # While we watched it.

    @property
    def has_started(self) -> bool:
        return sum(pod.has_started for pod in self.pods) >= self.job.spec.completions

    @property
    def is_over(self) -> bool:
        """Nothing of it runs, nor will. The other ranks outlast a failed one for a while."""
        return self.ending is not None and all(pod.has_ended for pod in self.pods)

    @property
    def ending(self) -> Ending | None:
        if self.was_removed:
            return Ending(None, "was stopped from elsewhere", cause="kube-pod-lost")
        if failed := [pod for pod in self.pods if pod.has_failed or _is_being_evicted(pod)]:
            return _failure(min(failed, key=_failure_order), self.job.spec.completions > 1)
        if self.job.condition("Failed") or self.job.condition("FailureTarget"):
            if any(pod.state.running for pod in self.pods):
                return None  # It is being stopped, and may yet exit with a code.
            summary = "has lost its pod, which was deleted"
            return Ending(None, summary, "find out why with: kubectl get events", "kube-pod-lost")
        done = sum(bool(pod.state.terminated) for pod in self.pods)
        if self.job.condition("Complete") or done >= self.job.spec.completions:
            if any(pod.is_terminating for pod in self.pods) and not self.job.condition("Complete"):
                return Ending(None, "was stopped before it had finished", cause="kube-pod-lost")
            return Ending(0, "exited with code 0")
        return None

    @property
    def row(self) -> Row:
        ending, spec = self.ending, self.job.spec
        phases = [each for pod in self.pods if (each := pod.state.terminated or pod.state.running)]
        state: JobState = "running" if self.has_started else "pending"
        if self.was_removed:
            state = "stopped"
        elif ending:
            state = "lost" if ending.code is None else "failed" if ending.code else "finished"
        elif any(pod.is_unreachable for pod in self.pods):
            state = "unknown"
        return Row(
            self.job.name,
            state,
            ending.code if ending else None,
            spec.template.spec.gpus * spec.completions,
            spec.template.spec.container.image,
            min(_times(phase.started_at for phase in phases), default=None),
            max(_times(phase.finished_at for phase in phases), default=None) if ending else None,
        )


def _times(times: Iterable[datetime | None]) -> list[str]:
    """A container that never started has 1970 for its time."""
    return [f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in times if time and time.year > 1970]


def _is_being_evicted(pod: Pod) -> bool:
    """Told at once, since the reason goes with the pod."""
    return bool(pod.is_terminating and pod.state.running and pod.condition("DisruptionTarget"))


def _failure_order(pod: Pod) -> tuple[bool, datetime]:
    """When one rank fails, Kubernetes deletes the others, which then fail too."""
    end = pod.state.terminated or StateDetails()
    return pod.is_terminating and not pod.condition("DisruptionTarget"), end.finished_at or _NEVER


def _failure(pod: Pod, one_of_several: bool) -> Ending:
    end, where = pod.state.terminated, f" on rank {pod.rank}" if one_of_several else ""
    disruption = pod.condition("DisruptionTarget")
    if disruption or not end or pod.status.reason:
        said = pod.status.message or (disruption.message if disruption else "") or pod.status.reason
        summary = f"was ended by the cluster{where}: {said or 'its pod was deleted'}"
        fix = "submit it again"
        if "low on resource: memory" in said:
            fix = "reserve what it needs with --memory"
        elif "ephemeral" in said:
            fix = "write large files to a --volume-claim"
        elif 'EmptyDir volume "shm"' in said:
            fix = "raise --shm-size"
        return Ending(None, summary, fix, "kube-pod-lost", pod)
    exited = f"exited with code {end.exit_code}{where}"
    if end.reason == "OOMKilled":
        limit = pod.spec.container.resources.limits.get("memory")
        summary = f"{exited}: out of memory" + (f" at its limit of {limit}" if limit else "")
        fix = "raise --memory, which includes shared memory, or use fewer data loader workers"
        return Ending(end.exit_code, summary, fix, "job-host-out-of-memory", pod)
    if end.reason in ("StartError", "ContainerCannotRun"):
        summary = f"could not start{where}: {end.message}"
        fix = "check that the image has the command"
        return Ending(end.exit_code, summary, fix, "kube-cannot-start", pod)
    return Ending(end.exit_code, exited, pod=pod)
