"""How a run can end, and the errors that end it early."""

from enum import Enum
from errno import EDQUOT, ENOSPC

INTERRUPTED = 130
NOT_THE_JOB = 125  # With --wait, every other code is the job's own. Docker does the same.


class DefaultFix(str):
    """It gives way to the fix of any cause that is found."""


FIX_AND_RETRY = DefaultFix("correct that, then run the same command again")


class State(Enum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    PLANNED = "planned"
    HEALTHY = "healthy"
    FAILED = "failed"
    REFUSED = "refused"
    BUSY = "busy"
    LOCKED = "locked"
    REBOOT_NEEDED = "reboot-needed"
    UNREACHABLE = "unreachable"
    NOT_ATTEMPTED = "not-attempted"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self, 0)


_EXIT_CODES = {
    State.FAILED: 1,
    State.NOT_ATTEMPTED: 1,
    State.REFUSED: 2,
    State.UNREACHABLE: 3,
    State.BUSY: 4,
    State.LOCKED: 4,
    State.REBOOT_NEEDED: 4,
}


class ProvisionError(Exception):
    """What failed and why, with the next thing to do and, where there is one, the cause's id."""

    state = State.FAILED

    def __init__(self, message: str, *, fix: str | None = None, cause: str | None = None) -> None:
        super().__init__(message)
        self.fix = fix
        self.cause = cause


class Failed(ProvisionError):
    """A change or a look-up did not work."""


class TimedOut(Failed):
    """A command was stopped at its timeout."""


class JobFailed(Failed):
    """We did our part, and the job did not succeed."""

    def __init__(
        self, message: str, exit_code: int | None, fix: str | None = None, cause: str | None = None
    ) -> None:
        super().__init__(message, fix=fix, cause=cause)
        self.exit_code = exit_code


class BadInput(ProvisionError):
    """A flag or a file is wrong."""

    state = State.REFUSED


class Refused(ProvisionError):
    """The host cannot be set up as asked."""

    state = State.REFUSED


class Unreachable(ProvisionError):
    """SSH or sudo did not let us in, or the link was lost."""

    state = State.UNREACHABLE


class HostKeyRefused(Unreachable):
    """The other end may not be the host that it claims to be."""


class Busy(ProvisionError):
    """A change would interrupt running work."""

    state = State.BUSY


class Locked(ProvisionError):
    """Another run is changing the host."""

    state = State.LOCKED


class RebootNeeded(ProvisionError):
    """The rest can happen only after a reboot."""

    state = State.REBOOT_NEEDED


class RebootNotAllowed(RebootNeeded):
    """A change that would need a reboot was not made."""


class NotAttempted(ProvisionError):
    """A rollout stopped before this host's turn."""

    state = State.NOT_ATTEMPTED


def explained(error: Exception) -> ProvisionError:
    if isinstance(error, OSError) and (error.filename or error.errno in (ENOSPC, EDQUOT)):
        return Failed(f"cannot use {error.filename or 'the disk'}: {error.strerror}")
    bug = Failed(f"internal error: {error!r}", fix="run again with --debug, and report it")
    return error if isinstance(error, ProvisionError) else bug
