"""Decide a job's `docker run` command."""

import csv
import io
import re
import shlex
from collections.abc import Iterator, Sequence

from provision.facts import Facts
from provision.facts.docker import DOCKER
from provision.facts.reservations import GPUS_LABEL, JOB_LABEL
from provision.training.jobs import gpus
from provision.training.jobs.account import Account
from provision.training.jobs.description import CODE, GRACE, Job
from provision.training.jobs.placement import Placement

MASKED = (".ssh", ".docker", ".ngc")
SETUP_FAILED = "the set-up script failed"  # In the log, since the exit code is the script's own.
_SETUP = "/gpu-provision"
_GIB = 2**30
_PIDS = 2**17  # Docker takes -1 for "not set", which leaves systemd's own, lower limit.
_SHELL = ("/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh")
_AFTER_SETUP = (
    f'[ "$status" = 0 ] || {{ echo "{SETUP_FAILED}: exit $status"; exit "$status"; }}; '
    'PATH=$PYTHONUSERBASE/bin:$PATH; exec "$@"'
)
_SET_UP = f"{_SETUP}/script </dev/null; status=$?; {_AFTER_SETUP}"
_AWAIT_ROOT = (
    f"until [ -s {_SETUP}/status ]; do sleep 1; done; read status < {_SETUP}/status; {_AFTER_SETUP}"
)


def name_of(job: str, user: str) -> str:
    """Names of containers are shared by all users, and no job's name has a dot."""
    return f"{job}.{re.sub(r'[^A-Za-z0-9_.-]', '_', user)}"


def variables(job: Job, placement: Placement, account: Account) -> dict[str, str]:
    return {
        # The uid has no name in the image, and PyTorch looks one up unless these are set.
        "USER": account.name,
        "LOGNAME": account.name,
        "HOME": account.home if placement.home else "/tmp",
        "PYTHONUNBUFFERED": "1",  # Or the log is hours behind.
        # Keeps ~/.local out of the image's Python, and the job's `pip install` out of ~/.local.
        "PYTHONUSERBASE": "/tmp/python-user",
        **job.variables,
    }


def command(
    job: Job,
    placement: Placement,
    account: Account,
    facts: Facts,
    chosen: Sequence[gpus.GpuDevice],
    entrypoint: Sequence[str],
    folder: str,
) -> list[str]:
    """It reads the variables from standard input."""
    start = CODE if placement.code else account.home if placement.home else ""
    workdir = placement.workdir or start
    daemon = facts.docker.daemon
    flags = [
        f"--name={name_of(job.name, account.name)}",
        f"--cidfile={folder}/container",
        f"--label={JOB_LABEL}={job.name}",
        f"--label={GPUS_LABEL}={','.join(device.uuid for device in chosen)}",
        *gpus.docker_flags(chosen, facts, account),
        f"--user={account.uid}:{account.gid}",
        *(f"--group-add={group}" for group in account.groups if group != account.gid),
        "--env-file=/dev/stdin",
        # Half of the memory, as outside a container. Only what is used is taken.
        f"--shm-size={job.shared_memory or max(1, account.memory // 2 // _GIB) * _GIB}",
        f"--ulimit=memlock={account.memlock_limit or -1}",
        "--ulimit=stack=67108864",
        f"--pids-limit={_PIDS if daemon and daemon.limits_pids else -1}",
        "--init",  # As process 1, a program would ignore SIGTERM.
        f"--stop-timeout={GRACE}",
        *(["--sig-proxy=false"] if job.command else ["--detach", "-it", "--stop-signal=SIGHUP"]),
        *_mounts(placement, account, folder),
        *([f"--workdir={workdir}"] if workdir else []),
        *(f"--publish={port}" for port in placement.ports),
    ]
    words = [*job.command]
    if placement.setup or not job.command:
        words = [*entrypoint, *words] if words else [*_SHELL]
        if placement.setup:
            script = _AWAIT_ROOT if placement.setup_as_root else _SET_UP
            words = ["/bin/sh", "-c", script, "sh", *words]
        flags.append(f"--entrypoint={words.pop(0)}")
    return [*shlex.split(DOCKER), "run", *flags, *placement.docker_arguments, job.image, *words]


def _mounts(placement: Placement, account: Account, folder: str) -> Iterator[str]:
    binds = {account.home: (account.home, False)} if placement.home else {}
    binds |= {CODE: (f"{folder}/code", False)} if placement.code else {}
    binds |= {_SETUP: (f"{folder}/setup", True)} if placement.setup else {}
    for mount in placement.mounts:
        source = account.path(mount.source)
        binds[account.path(mount.target or source)] = (source, mount.read_only)
    for target, (source, read_only) in binds.items():
        yield _bind_mount(source, target, read_only)
        for secret in (account.path(name) for name in MASKED):  # Wherever it would show.
            place = account.path(f"{target}/{secret.removeprefix(source)}")
            if secret.startswith(f"{source.rstrip('/')}/") and place not in binds:
                yield f"--tmpfs={place}:uid={account.uid},gid={account.gid},mode=700"


def _bind_mount(source: str, target: str, read_only: bool) -> str:
    """Unlike --volume, --mount never creates a missing source as root."""
    fields = ["type=bind", f"source={source}", f"target={target}"]
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([*fields, "readonly"] if read_only else fields)
    return f"--mount={line.getvalue()}"
