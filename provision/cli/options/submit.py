"""The flags of `submit`."""

from dataclasses import dataclass

from provision.cli.command import number, switch, value, values
from provision.cli.options.cluster import ClusterOptions
from provision.cli.options.hosts import DAY, LoginOptions
from provision.cli.options.jobs import MOST_GPUS, JobOptions


@dataclass(frozen=True)
class SubmitOptions(ClusterOptions, JobOptions, LoginOptions):
    """Start a job on a Kubernetes cluster, building and pushing its image if need be.

    It runs --image as it is, or --code on top of --image, or what --dockerfile builds.
    """

    host: list[str] = values("HOST", "build with this host's Docker (default: local)")
    timeout: int | None = number("SECONDS", "for the build, each request, and the start", 1, DAY)
    gpu_count: int | None = number("N", "GPUs on each node (default: 1)", 0, MOST_GPUS)
    dry_run: bool = switch("print the Dockerfile and manifests, for kubectl apply")
    dockerfile: str | None = value("FILE", "build this, in --code or else in its own directory")
    push: str | None = value("REPOSITORY", "where a built image goes; its tag is the time")
    platform: str | None = value("PLATFORM", "build for this, such as linux/amd64")
    nodes: int | None = value("N", "run N pods, set up for torchrun (default: 1)", int)
    volume_claim: str | None = value("CLAIM[:PATH]", "for the results (default path: /results)")
    node_selector: list[str] = values("LABEL=VALUE", "only on such nodes; repeatable")
    memory: str | None = value("SIZE", "reserve this much for each pod, and allow no more")
    cpus: float | None = value("N", "reserve this many for each pod", float)
    service_account: str | None = value("NAME", "run as this one, as for a bucket's permissions")
    pull_secret: list[str] = values("NAME", "a Secret that has a registry's login; repeatable")
    runtime_class: str | None = value("NAME", "or none (default: nvidia, if the cluster has it)")
    allow_eviction: bool = switch("let an autoscaler end the job to free its node")
    watch: int | None = number("SECONDS", "how long to watch it start (default: 15)", 0, 3600)
