"""The flags of the tasks that create and delete a cluster on Google Kubernetes Engine."""

from dataclasses import dataclass

from provision.cli.command import number, switch, value
from provision.cli.options.hosts import DAY


@dataclass(frozen=True)
class GkeOptions:
    name: str | None = value("NAME", "the cluster")
    project: str | None = value("ID", "the Google Cloud project (default: gcloud's)")
    zone: str | None = value("ZONE", "such as us-central1-a; a region, for a regional cluster")
    dry_run: bool = switch("print the plan and its gcloud commands, and change nothing")
    yes: bool = switch("do not ask before going ahead; needed without a terminal")
    timeout: int | None = number("SECONDS", "the timeout for each command and each wait", 1, DAY)
    json: bool = switch("print one JSON document, and progress on standard error")
    debug: bool = switch("also print the log, with tracebacks, on standard error")


@dataclass(frozen=True)
class GkeCreateOptions(GkeOptions):
    """Create a GKE cluster with GPUs and a repository for images, and fetch its credentials.

    What exists already is used, and never changed.
    """

    existing: bool = switch("only fetch credentials: create nothing")
    nodes: int | None = value("N", "the number of nodes (default: 1)", int)
    accelerator: str | None = value("TYPE", "the GPU (default: the machine type's, or nvidia-l4)")
    gpu_count: int | None = value("N", "GPUs on each node (default: the machine type's, or 1)", int)
    machine_type: str | None = value("TYPE", "(default: one that suits the GPUs)")
    spot: bool = switch("cheaper nodes, which Google may take back at any time")
    driver: str | None = value("WHICH", "what GKE installs: default, latest or disabled")
    scopes: str | None = value("LIST", "the nodes' scopes (default: gke-default,storage-rw)")
    service_account: str | None = value("EMAIL", "the nodes' identity (default: Compute Engine's)")
    repository: str | None = value("NAME", "in Artifact Registry (default: the cluster's name)")
    no_repository: bool = switch("leave Artifact Registry and Docker's settings alone")


@dataclass(frozen=True)
class GkeDeleteOptions(GkeOptions):
    """Delete one GKE cluster. Its repository of images stays."""

    allow_volume_loss: bool = switch("go ahead although its volume claims' disks may go with it")
