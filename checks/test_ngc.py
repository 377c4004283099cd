import re

import pytest

from provision.config.playbook import Playbook
from provision.facts.registry import cause_of, login_error
from provision.verify.registry import AccessProbe, LoginProbe
from provision.verify.verdicts import Fail, Seen, Unknown, Warn

# Docker goes on to say that it cannot ask for another key. Later versions also advise a logout.
_CHATTER = re.compile("non[ -]TTY|To login with a different account|^$")


@pytest.mark.check("ngc.login", needs=["docker.access"])
def test_the_stored_key_authenticates(login: LoginProbe, playbook: Playbook, seen: Seen) -> None:
    """The registry accepts the stored key in a real login. Having no key is a warning."""
    registry = playbook.ngc.registry
    if login.attempt is None:
        raise Warn(f"{login.user} has no key for {registry}, so only public images will work")
    if not login.attempt.ok:
        said = [line for line in login.attempt.error_tail.splitlines() if not _CHATTER.search(line)]
        error = login_error(" ".join(said), registry, f"stored key of {login.user}")
        verdict = Fail if error.cause == "ngc-unauthorized" else Unknown
        raise verdict(str(error), cause=error.cause, fix=error.fix)
    seen(f"{registry} accepts the key of {login.user}")


@pytest.mark.check("ngc.images", needs=["docker.access"], follows=["ngc.login"])
def test_the_playbooks_images_can_be_pulled(
    access: AccessProbe, playbook: Playbook, seen: Seen
) -> None:
    """The registry hands out the manifest of each of `ngc.images`. Nothing is pulled."""
    for image, refusal in access.refusals.items():
        cause = "image-manifest-unknown" if "no such manifest" in refusal else cause_of(refusal)
        others = [each for each in access.refusals if each != image]
        which = f"{image} cannot be pulled" + (f", nor can {', '.join(others)}" if others else "")
        is_refusal = cause and cause.startswith(("ngc-", "image-"))
        raise (Fail if is_refusal else Unknown)(which, cause=cause, evidence=refusal)
    count = len(playbook.ngc.images)
    seen(f"the registry offers {count} of {count} images")
