"""Files of release 0.1.0 open whole. The journal and the jobs are in tests/e2e/test_release.py."""

import json
import shutil

import msgspec
import pytest

from provision import toml
from provision.config import targets
from provision.config.inventory import load_inventory
from provision.config.loading import load_playbook
from tests.unit.release.interfaces import RELEASE, lost, main, recorded


def files(folder):
    found = sorted((RELEASE / folder).iterdir())
    return pytest.mark.parametrize("file", found, ids=lambda file: file.name)


def plain(value):
    return json.loads(msgspec.json.encode(value))


@files("playbooks")
def test_a_playbook_keeps_every_value(file):
    written = toml.loads(file.read_text())
    if ca_file := written.get("network", {}).get("ca_file"):
        written["network"]["ca_file"] = str(file.parent / ca_file)
    assert not lost(written, plain(load_playbook(str(file))))


@files("playbooks")
def test_a_playbook_is_taken_by_its_file_or_its_shipped_name(file):
    is_shipped = not file.name.startswith(("documented-", "every-"))
    assert main("advise", "--gpu=10de:20b0", "--playbook", file.stem if is_shipped else file) == 0


@files("inventories")
def test_an_inventory_gives_the_same_hosts(file):
    hosts = []
    for like in map(dict, recorded("inventories")[file.name]):
        for name in like.pop("names").split():
            hosts.append(like | {"name": name, "address": like["address"].replace("NAME", name)})
    assert not lost(hosts, plain(load_inventory(file).entries))


@files("records")
def test_a_hosts_record_keeps_every_field(file, tmp_path):
    (tmp_path / ".gpu-provision/hosts").mkdir(parents=True)
    shutil.copy(file, tmp_path / ".gpu-provision/hosts/gpu1.json")
    assert not lost([json.loads(file.read_text())], plain(targets.remembered()))


def test_a_benchmark_result_keeps_every_run(capsys):
    assert main("bench", "--from-log", RELEASE / "bench.json", "--json") == 0
    assert not lost(recorded("bench")["runs"], json.loads(capsys.readouterr().out)["runs"])
