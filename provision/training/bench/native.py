"""The scripts that run a workload outside a container, and end all that it started."""

import posixpath
import shlex
from collections.abc import Mapping, Sequence

from provision.training.jobs.variables import exports

# Unlike a process group, a variable also follows the workers of torchrun and mpiexec.
_MARK = "GPU_PROVISION_BENCH"


def script(name: str, command: Sequence[str], python: str, at_home: bool) -> str:
    """Its input is the variables, which stay out of arguments and logs."""
    folder = posixpath.dirname(python)
    return f"""
cd {"~" if at_home else "/"} || exit
(
    unset LC_ALL LANGUAGE
    {f"PATH={shlex.quote(folder)}:$PATH" if folder else ""}
    eval "$(cat)"
    export {_MARK}={name}
    exec {shlex.join(command)}
) 2>&1
status=$?
{kill(name)}
exit $status"""


def variables(given: Mapping[str, str], uuids: Sequence[str]) -> bytes:
    everything = {"PYTHONUNBUFFERED": "1", **given, "CUDA_VISIBLE_DEVICES": ",".join(uuids)}
    return exports(everything).encode()


def kill(name: str) -> str:
    return f"""for attempt in $(seq 50); do
    marked=$(grep -lszxF {_MARK}={name} /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n "$marked" ] || break
    kill -KILL $marked 2>/dev/null; sleep 0.1
done"""
