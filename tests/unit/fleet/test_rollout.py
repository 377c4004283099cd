"""The order of a rollout, with threads for hosts."""

import threading
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provision.config.credential_gate import CredentialGate
from provision.errors import Failed, NotAttempted, Unreachable
from provision.fleet.rollout import Outcome, Rollout, RolloutPolicy, Ticket

DONE, FAILED, UNTOUCHED, HALF_WAY = Outcome


def together(work, items):
    threads = [threading.Thread(target=work, args=[item], daemon=True) for item in items]
    for thread in reversed(threads):  # The last host answers first.
        thread.start()
    for thread in threads:
        thread.join(20)
        assert not thread.is_alive()


def roll(outcomes, policy, kinds="", machines=""):
    """For each host that got a turn, in order: its number, its turn and who was then at work."""
    names = [str(number) for number in range(len(outcomes))]
    rollout, working, turns = Rollout(names, policy), set(), []

    def host(name):
        n = int(name)
        ticket = Ticket(name, kinds[n : n + 1], machines[n : n + 1] or name)
        try:
            turn = rollout.enter(ticket)
        except NotAttempted:
            return
        turns.append((n, turn, {*working}))
        working.add(n)
        time.sleep(0.002)
        working.remove(n)
        rollout.leave(ticket, outcomes[n], proven=f"versions of {n}")

    together(host, names)
    return turns


@pytest.mark.parametrize(
    ("outcomes", "policy", "touched"),
    [
        ([FAILED, DONE, DONE], RolloutPolicy(3, max_failures=5), [0]),
        ([HALF_WAY, DONE, DONE], RolloutPolicy(3), [0]),
        ([UNTOUCHED, FAILED, DONE], RolloutPolicy(3), [0, 1]),
        ([DONE, FAILED, DONE], RolloutPolicy(1), [0, 1]),
        ([DONE, FAILED, UNTOUCHED, FAILED, DONE], RolloutPolicy(1, max_failures=1), [0, 1, 2, 3]),
        ([FAILED, DONE], RolloutPolicy(1, max_failures=1, canary=False), [0, 1]),
    ],
)
def test_who_is_touched(outcomes, policy, touched):
    assert [number for number, _, _ in roll(outcomes, policy)] == touched


@settings(max_examples=30)
@given(st.text("ab", min_size=1, max_size=8), st.integers(1, 4), st.text("xy", max_size=3))
def test_each_kind_follows_its_own_canary_within_the_batch(kinds, batch, machines):
    turns = roll([DONE] * len(kinds), RolloutPolicy(batch), kinds, machines)
    assert len(turns) == len(kinds)
    canaries = {kinds[number]: number for number, turn, _ in turns if turn.is_canary}
    assert (sum(turn.is_canary for _, turn, _ in turns), turns[0][0]) == (len({*kinds}), 0)
    for number, turn, others in turns:
        assert len(others) < batch and 0 not in others
        assert turn.is_canary or turn.proven == f"versions of {canaries[kinds[number]]}"
        assert number >= len(machines) or machines[number] not in [
            machines[n : n + 1] for n in others
        ]


def test_a_host_that_hangs_loses_its_place(monkeypatch):
    monkeypatch.setattr("provision.fleet.rollout._GRACE", 0)
    assert Rollout(["hung", "next"], RolloutPolicy(1)).enter(Ticket("next", "", "")).is_canary


@pytest.mark.parametrize(
    ("error", "tries"), [(Unreachable("wrong"), 1), (Failed("a timeout"), 8), (None, 8)]
)
def test_only_a_rejection_keeps_a_secret_from_the_other_hosts(error, tries):
    gate, tried = CredentialGate("the key"), []

    def host(number):
        with suppress(Failed, Unreachable), gate.trial(lambda e: type(e) is Unreachable):
            tried.append(number)
            time.sleep(0.002)
            if error:
                raise error

    together(host, range(8))
    assert len(tried) == tries


def test_a_canary_that_got_no_driver_proves_nothing_about_one():
    rollout, verdicts = Rollout("abc", RolloutPolicy(3)), []
    for name, steps in zip("abc", ({"docker"}, {"docker", "driver"}, {"driver"}), strict=True):
        ticket = Ticket(name, "", name, frozenset(steps))
        verdicts.append(rollout.enter(ticket).is_canary)
        rollout.leave(ticket, DONE)
    assert verdicts == [True, True, False]
