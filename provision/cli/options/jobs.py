"""The flags of the tasks that start jobs and look after them."""

from dataclasses import dataclass

from provision.cli.command import after_dashes, number, switch, value, values
from provision.cli.options.cluster import ClusterOptions
from provision.cli.options.hosts import DAY, HostOptions

MOST_GPUS = 1024


@dataclass(frozen=True)
class ContainerOptions:
    """What any container is given, wherever it runs."""

    image: str | None = value("IMAGE", "the container image")
    gpu_count: int | None = number("N", "any N free GPUs (default: 1)", 0, MOST_GPUS)
    env: list[str] = values("NAME[=VALUE]", "an environment variable; NAME alone passes it on")
    env_file: list[str] = values("FILE", "NAME=VALUE lines; repeatable")
    shm_size: str | None = value("SIZE", "shared memory, such as 16g")
    command: list[str] = after_dashes("COMMAND")


@dataclass(frozen=True)
class PlacementOptions:
    """How a container sits on a host."""

    gpus: str | None = value("LIST", "indexes or UUIDs, all, or none (default: $NV_GPU)")
    mount: list[str] = values("SOURCE[:TARGET][:ro]", "a path on the host; repeatable")
    docker_arg: list[str] = values("WORDS", "more for docker, such as '--cpus 8'; repeatable")


@dataclass(frozen=True)
class JobOptions(ContainerOptions):
    name: str | None = value("NAME", "the job's name, for logs and stop")
    code: str | None = value("DIR", "a directory of this machine in which the job starts")
    wait: bool = switch("stream the log, and exit with the job's code; ours is then 125")
    dry_run: bool = switch("print what would be run, and start nothing")


@dataclass(frozen=True)
class PullOptions(HostOptions):
    """Pull images on hosts, and warn of any that does not fit the driver or the GPUs."""

    image: list[str] = values("IMAGE", "repeatable (default: the playbook's ngc.images)")


@dataclass(frozen=True)
class RunOptions(PlacementOptions, JobOptions, HostOptions):
    """Start a job on a host, in a container and a tmux session.

    With no command, it opens a shell in the container.
    """

    share_gpus: bool = switch("start even on GPUs that are in use")
    no_home: bool = switch("do not mount your home directory")
    workdir: str | None = value("DIR", "where it starts (default: the code, or your home)")
    port: list[str] = values("[[ADDRESS:]PORT:]PORT", "publish on the host's loopback; repeatable")
    setup: str | None = value("FILE", "a script of this machine, run first in the container")
    setup_as_root: bool = switch("run that script as root, as apt-get needs")
    watch: int | None = number("SECONDS", "how long to watch for a crash (default: 5)", 0, 3600)


@dataclass(frozen=True)
class JobsOptions(ClusterOptions, HostOptions):
    """List your jobs, running and ended."""


@dataclass(frozen=True)
class NamedJobOptions(HostOptions):
    name: str | None = value("NAME", "the job")


@dataclass(frozen=True)
class LogsOptions(ClusterOptions, NamedJobOptions):
    """Print a job's log. Ctrl-C leaves the job alone."""

    follow: bool = switch("go on until the job ends")
    tail: int | None = number("N", "begin with the last N lines", 0)


@dataclass(frozen=True)
class AttachOptions(NamedJobOptions):
    """Join a job's tmux session. Ctrl-B and then D leaves it running."""


@dataclass(frozen=True)
class StopOptions(ClusterOptions, NamedJobOptions):
    """Stop one job of yours, with time to write a checkpoint."""

    grace: int | None = number("SECONDS", "between SIGTERM and SIGKILL (default: 120)", 0, DAY)
