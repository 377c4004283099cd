"""`jobs`, `logs` and `stop`, on a cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

from provision.cli.command import Invocation
from provision.cli.one_cluster import OneCluster
from provision.cli.options.jobs import JobsOptions, LogsOptions, StopOptions
from provision.errors import BadInput, State
from provision.training.jobs import listing
from provision.training.jobs.description import GRACE
from provision.training.kube.looking import look, look_at_all, obstacle_of
from provision.training.kube.obstacles import Obstacle
from provision.training.kube.removing import remove
from provision.training.kube.standing import Ending, Standing
from provision.training.kube.submission import cluster_name
from provision.training.kube.watching import Watch


def run(options: Any, invocation: Invocation) -> int:
    if options.host or options.inventory:
        raise BadInput("a job is on a host or on a cluster, and these flags name both")
    tasks: dict[str, Callable[[OneCluster, Any], None]]
    tasks = {"jobs": _jobs, "logs": _logs, "stop": _stop}
    one = OneCluster(options, invocation, options.json, options.timeout)
    return one.run(partial(tasks[invocation.words[0]], one, options))


def _jobs(one: OneCluster, options: JobsOptions) -> None:
    found = [(each, obstacle_of(one.cluster, each)) for each in look_at_all(one.cluster)]
    one.extras["jobs"] = [as_json(*each) for each in found]
    if options.json:
        return
    rows = {one.cluster.namespace: [standing.row for standing, _ in found]}
    print(listing.table(rows, "NAMESPACE"), end="", flush=True)
    for standing, obstacle in found:
        ending = standing.ending
        if why := obstacle or (ending if ending and ending.cause else None):
            one.result(f"{standing.job.name}: {why.summary}")


def _logs(one: OneCluster, options: LogsOptions) -> None:
    name = cluster_name(options.name)
    if not (standing := look(one.cluster, name)):
        raise _no_such_job(one, name)
    watch, kept = Watch(one.cluster, standing, one.aside), bytearray()
    if options.follow:
        ending: Ending | None = watch.to_the_end(one.pass_on, options.tail)
    else:
        ending = standing.ending
        watch.so_far(kept.extend if options.json else one.pass_on, options.tail)
        one.extras["output"] = kept.decode(errors="replace")
    obstacle = obstacle_of(one.cluster, watch.standing)
    one.extras["job"] = as_json(watch.standing, obstacle)
    if ending:
        one.aside(f"{name} {ending.summary}")
    elif not watch.standing.has_started:
        one.aside(f"{name} is pending" + (f": {obstacle.summary}" if obstacle else ""))


def _stop(one: OneCluster, options: StopOptions) -> None:
    name, grace = cluster_name(options.name), GRACE if options.grace is None else options.grace
    if (standing := look(one.cluster, name)) and any(pod.state.running for pod in standing.pods):
        one.aside(f"{name} has up to {grace} s to end")
    if not (removed := remove(one.cluster, name, grace)):
        raise _no_such_job(one, name)
    one.report.state = State.CHANGED
    one.extras["removed"] = removed
    one.result(f"{one.cluster}: removed {', '.join(removed)}")


def _no_such_job(one: OneCluster, name: str) -> BadInput:
    return BadInput(
        f"there is no job {name}", fix=one.command("jobs", name).rpartition(" --name")[0]
    )


def as_json(standing: Standing, obstacle: Obstacle | None = None) -> dict[str, object]:
    why = obstacle or standing.ending
    reason = {"message": why.summary, "cause": why.cause, "fix": why.fix} if why else None
    return standing.row.as_json() | {"nodes": standing.job.spec.completions, "reason": reason}
