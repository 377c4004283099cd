"""`pull`: images on one or many hosts."""

from provision.cli import selection
from provision.cli.command import Invocation
from provision.cli.options.jobs import PullOptions
from provision.cli.session import Session
from provision.errors import BadInput
from provision.fleet.host import Host
from provision.tasks.pull import pull_all
from provision.training.jobs.description import checked_image


def run(options: PullOptions, invocation: Invocation) -> int:
    named = list(dict.fromkeys(map(checked_image, options.image)))
    session = Session(selection.as_set_up(options), options, invocation)
    if not (named or any(host.playbook.ngc.images for host in session.hosts)):
        raise BadInput("there is no image to pull", fix="add --image IMAGE")

    def pull(host: Host) -> None:
        pull_all(host, named or host.playbook.ngc.images)

    return session.run_each(pull).exit_code
