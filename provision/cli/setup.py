"""`setup`: plan each host, ask once, change them in turn, and verify."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import partial

from msgspec.structs import replace

from provision.apply.journal import THIS_RUN
from provision.cli import changing, selection
from provision.cli.command import Invocation
from provision.cli.options.hosts import SetupOptions
from provision.cli.session import Session
from provision.config import missed, targets
from provision.config.missed import Missed
from provision.config.network import read_certificates
from provision.config.secrets import NgcKey, ask_ngc_key, find_ngc_key
from provision.config.targets import Target
from provision.errors import BadInput, RebootNeeded, State
from provision.facts.collector import UnknownFact
from provision.fleet.host import Host
from provision.fleet.rollout import Rollout
from provision.plan import attempts, canary_versions
from provision.plan.blockers import Permissions
from provision.steps.desired_state import DesiredState
from provision.tasks.converge import Converger
from provision.tasks.turn import RolloutTurn
from provision.terminal import Terminal


def run(options: SetupOptions, invocation: Invocation) -> int:
    terminal = Terminal(stdin_is_data=options.key_stdin)
    chosen = [replace(t, allow_no_gpu=options.allow_no_gpu) for t in selection.for_setup(options)]
    policy = changing.policy(options, len(chosen))
    session = Session(chosen, options, invocation, terminal)
    for host in session.hosts:
        host.note(*selection.no_longer_wanted(host.target))
    key = find_ngc_key(options.key_stdin, terminal)
    ca_files = {host.playbook.network.ca_file for host in session.hosts} - {""}
    certificates = {file: read_certificates(file) for file in ca_files}
    records, today = _records() if policy.canary else [], date.today()
    hosts = sorted(session.hosts, key=lambda host: not host.target.is_unproven_canary)
    rollout = Rollout([host.name for host in hosts], policy)

    def look(host: Host) -> Converger:
        command = selection.command_for(invocation, "setup", host.target)
        return Converger(host, Permissions(options.reboot, options.interrupt_jobs, command))

    def wish(host: Host, setup: Converger, key: NgcKey | None) -> Converger:
        if setup.facts.hardware.cards:  # Or `verify` would not miss them.
            host.target = replace(host.target, allow_no_gpu=False)
        kind = canary_versions.kind(setup.facts, host.playbook)
        like = canary_versions.recalled(kind, host.target, records, today)
        trusted = certificates.get(host.playbook.network.ca_file, "")
        setup.desired = DesiredState(host.playbook, today, key, options.allow_no_gpu, trusted, like)
        return setup

    asks = changing.asks(options, terminal)
    verify = (lambda _: True) if options.no_verify else _verification(options, invocation)
    rolling = RolloutTurn(rollout, verify, options.before, options.after, plans_are_old=asks)

    def without_asking(host: Host) -> None:
        try:
            setup = wish(host, look(host), key)
            if changing.plan_without_asking(setup, options):
                rolling.run(host, setup)
        finally:
            rollout.skip(host.name)

    def after_asking() -> None:
        setups = session.workers.each(hosts, look)
        typed = key or _ask_for_key(setups, terminal)
        setups = session.workers.each(setups, lambda host: wish(host, setups[host], typed))
        agreed = changing.agreed(setups, session.workers, terminal)
        for host in {*hosts} - {*agreed}:
            rollout.skip(host.name)
        session.workers.finish(agreed, lambda host: rolling.run(host, setups[host]))

    work = after_asking if asks else partial(session.workers.finish, hosts, without_asking)
    report = session.run(work)
    for host in () if options.dry_run else hosts:
        _record_missed(host, report.interrupted)
    return report.exit_code


def _verification(options: SetupOptions, invocation: Invocation) -> Callable[[Host], bool]:
    from provision.tasks.verify import Verifier
    from provision.verify.evidence import Scope

    verifier = Verifier()

    def verify(host: Host) -> bool:
        command = partial(selection.command_for, invocation, target=host.target)
        return verifier.verify(host, Scope(False, host.target.allow_no_gpu, command))

    return verify


def _record_missed(host: Host, was_interrupted: bool) -> None:
    report = host.report
    with suppress(OSError):  # Then the host could not be recorded either, which has been said.
        # Waiting for a reboot is still the run that made the change.
        if report.changes or type(report.error) is RebootNeeded:
            missed.forget(host.name)
        elif report.error or (was_interrupted and report.state is State.NOT_ATTEMPTED):
            was_tried = report.state is not State.NOT_ATTEMPTED
            missed.remember(host.name, Missed(THIS_RUN, attempts.wanted(host.playbook), was_tried))


def _records() -> list[Target]:
    with suppress(BadInput):  # A damaged one must not stand in the way of its own cure.
        return targets.remembered()
    return []


def _ask_for_key(setups: Mapping[Host, Converger], terminal: Terminal) -> NgcKey | None:
    try:
        if all(not host.playbook.ngc.login or setups[host].facts.ngc.exists for host in setups):
            return None
    except UnknownFact:
        return None  # Planning reports it, for that host alone.
    return ask_ngc_key(terminal, "NGC API key (Enter for public images only): ")
