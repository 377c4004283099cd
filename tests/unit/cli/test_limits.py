"""Input past a limit is refused, with its cause, before any host is reached."""

from pathlib import Path

import pytest

from provision.cli import program
from provision.cli.tasks import TASKS
from provision.config import limits
from provision.errors import Refused, explained
from provision.steps import daemon_json

NUMBER, DEEP, KEY = "9" * 5000, "[" * 50_000 + "]" * 50_000, "a" + ".a" * 60_000
DIGITS, LEVELS = "limit of 1,000 digits", "limit of 100 levels"
SET = "advise --gpu 10de:1db5 --set "
PLAYBOOK = "advise --gpu 10de:1db5 --playbook"
RUN = "run --host h --name a --image b"
INVENTORY, CLUSTER = "verify --inventory", "jobs --cluster --kubeconfig"

FILES = {
    "integer": (PLAYBOOK, "p", f"verify.gpus = {NUMBER}", DIGITS),
    "hexadecimal": (PLAYBOOK, "p", f"verify.gpus = 0x{'f' * 5000}", DIGITS),
    "key": (PLAYBOOK, "p", f"{KEY} = 1", LEVELS),
    "table": (PLAYBOOK, "p", "[" + '"a" . ' * 60_000 + "a]", LEVELS),
    "array": (PLAYBOOK, "p", f"a = {DEEP}", LEVELS),
    "toml inventory": (INVENTORY, "i.toml", f"format = 1\nsettings.{KEY} = 1", LEVELS),
    "ini line": (INVENTORY, "i.ini", f"h\nh a={'x' * 10**6}", "line 2: longer than the limit"),
    "settings": (
        INVENTORY,
        "i.yml",
        f"g:\n hosts: h\n vars:\n  gpu_provision_settings: {KEY}",
        "65,536",
    ),
    "kubeconfig number": (CLUSTER, "k", f"a: {NUMBER}", DIGITS),
    "kubeconfig depth": (CLUSTER, "k", "a: " + "[" * 500, LEVELS),
    "kubeconfig date": (CLUSTER, "k", "a: 2020-13-45", "not a kubeconfig"),
    "result": ("bench --from-log", "r", f'{{"runs": {DEEP}}}', LEVELS),
    "record": ("verify", ".gpu-provision/hosts/h.json", f'{{"a": {DEEP}}}', LEVELS),
    "dockerignore": (f"{RUN} --code", "c/.dockerignore", "[" * 10**6, "limit of 4,096"),
}
FLAGS = {
    "integer": (f"{SET}verify.gpus={NUMBER}", DIGITS),
    "version": (f"{SET}driver.version=580.{NUMBER}", DIGITS),
    "depth": (f"{SET}docker.users={DEEP}", LEVELS),
    "home": (f"{RUN} --env-file ~nobody-at-all/env", "unknown user"),
    "name": (f"{RUN} --code {'x' * 300}", "limit of 255 bytes"),
    "pattern": ("bench --from-log x --pattern (a{99999999999999999999})", "not a regular"),
}


@pytest.mark.parametrize(("words", "name", "text", "cause"), FILES.values(), ids=FILES)
def test_a_file(words, name, text, cause, capsys):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    given = [Path(name).parts[0]] if "--" in words else []
    assert program.run("invoke", TASKS, [*words.split(), *given]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("words", "cause"), FLAGS.values(), ids=FLAGS)
def test_a_flag(words, cause, capsys):
    assert program.run("invoke", TASKS, words.split()) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("value", "cause"), [(NUMBER, DIGITS), (DEEP, LEVELS)], ids=len)
def test_a_hosts_daemon_json(value, cause):
    with pytest.raises(Refused, match=cause) as error:
        daemon_json.parse(f'{{"a": {value}}}')
    assert error.value.cause == "docker-daemon-json-invalid"


def test_the_limits_themselves_are_allowed():
    def nested(levels):
        return '{"a":' * levels + "9" * 1000 + "}" * levels

    assert daemon_json.parse(nested(limits.DEEPEST))
    with pytest.raises(Refused, match=LEVELS):
        daemon_json.parse(nested(limits.DEEPEST + 1))


def test_a_full_disk_is_no_internal_error():
    with pytest.raises(OSError) as error:
        Path("/dev/full").write_text("a record")
    assert str(explained(error.value)) == "cannot use the disk: No space left on device"
