"""Runs the user's gcloud, with a timeout and with no questions of its own."""

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from provision.errors import Failed, TimedOut
from provision.log import HostLog
from provision.training.gke import causes
from provision.transport.process import Result

T = TypeVar("T")

_READ_SECONDS = 120
_CHANGE_SECONDS = 3600  # As long as gcloud itself waits. A stock-out can take 35 minutes to show.
# It says so and exits 0, and a list with a hole in it would pass for "there is none".
_PARTIAL = ("zones did not respond", "Some requests did not succeed", "Failed to list repositories")
_VARIABLES = {
    "CLOUDSDK_CORE_DISABLE_PROMPTS": "1",
    "CLOUDSDK_CORE_USER_OUTPUT_ENABLED": "1",
    "CLOUDSDK_CORE_VERBOSITY": "warning",
    "CLOUDSDK_CORE_LOG_HTTP": "0",
}


class Gcloud:
    def __init__(self, log: HostLog, say: Callable[[str], None], timeout: int | None) -> None:
        program = shutil.which("gcloud")
        if program is None:
            raise causes.error("gcloud-missing")
        self.program = Path(program)
        self.log, self.say = log, say
        self.project = ""  # Once it is known, every command names it.
        self.change_timeout = timeout or _CHANGE_SECONDS
        self._read_timeout = timeout or _READ_SECONDS

    def read(self, what: str, kind: type[T], *arguments: str) -> T:
        project = [f"--project={self.project}"] if self.project else []
        result = self._run(what, [*arguments, *project, "--format=json"], self._read_timeout)
        if any(words in result.stderr for words in _PARTIAL):
            raise causes.diagnose(f"could only partly {what}", result.error_tail, self.project)
        try:
            return msgspec.json.decode(result.stdout, type=kind, strict=False)
        except msgspec.DecodeError as error:
            raise Failed(
                f"could not {what}: gcloud's answer is not what we expect: {error}",
                fix=f"see it with: gcloud {shlex.join([*arguments, *project])} --format=json",
            ) from None

    def change(self, what: str, command: Sequence[str]) -> None:
        self.say(what)
        self._run(what, command[1:], self.change_timeout)

    def _run(self, what: str, arguments: Sequence[str], seconds: int) -> Result:
        self.log.write(f"$ gcloud {shlex.join(arguments)}")
        try:
            result = _run_to_end([str(self.program), *arguments], seconds)
        except OSError as error:
            fix = "install gcloud again: https://cloud.google.com/sdk/docs/install"
            raise Failed(f"cannot start {self.program}: {error.strerror}", fix=fix) from None
        except subprocess.TimeoutExpired:
            fix = "run the same command again, or give a longer --timeout"
            raise TimedOut(f"gcloud did not {what} in {seconds} s", fix=fix) from None
        self.log.write(result.stderr)  # Not the answer, which can hold a cluster's keys.
        if not result.ok:
            said = causes.error_tail(result.stderr) or f"exit status {result.status}"
            raise causes.diagnose(f"could not {what}", said, self.project)
        return result


def _run_to_end(command: Sequence[str], seconds: int) -> Result:
    with subprocess.Popen(
        command,
        env=os.environ | _VARIABLES,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # gcloud is a script, and the timeout must end its Python too.
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return Result(process.returncode, stdout, stderr)
