"""The GPUs that our jobs hold. A job holds them from its start, long before it may use them."""

from provision.facts.collector import Collector, Outputs
from provision.facts.docker import DOCKER, IS_RUNNING

JOB_LABEL, GPUS_LABEL = "gpu-provision.job", "gpu-provision.gpus"
# Lines of a container's name and its GPUs.
RESERVATIONS = (
    f"{DOCKER} ps --all --filter label={JOB_LABEL} --filter status=created"
    " --filter status=running --filter status=paused"
    f""" --format '{{{{.Names}}}} {{{{.Label "{GPUS_LABEL}"}}}}'"""
)


def parse(outputs: Outputs) -> dict[str, str]:
    """The container that holds each GPU or MIG instance, by its UUID."""
    rows = (line.partition(" ") for line in outputs["holders"].checked().splitlines())
    return {uuid: name for name, _, uuids in rows for uuid in uuids.split(",") if uuid}


_HOLDERS = f"if {IS_RUNNING}; then {RESERVATIONS}; fi"
COLLECTOR = Collector("reservations", {"holders": _HOLDERS}, parse)
