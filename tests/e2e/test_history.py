"""`history`, and which run `rollback` takes back."""

import pytest

from tests.e2e import faults, probes
from tests.e2e.test_fleet import UPGRADE, fleet, states  # noqa: F401

JOURNAL = "/var/lib/gpu-provision/journal.jsonl"
AS_THE_RELEASE_WROTE_IT = f"""sed -i -E 's/,"wanted":"[0-9a-f]*"//' {JOURNAL}"""


def in_docker_group(host):
    return {*host.sh("getent group docker | cut -d: -f4").split(",")}


def runs(cli, host):
    return cli("history", "--host", host.name, "--json").host["runs"]


def test_a_driver_upgrade_is_rolled_back_past_a_later_run(ready, cli):
    ready.sh(f"useradd ada; {AS_THE_RELEASE_WROTE_IT}")
    packages, setup = probes.installed(ready), ("setup", "--host", ready.name, "--no-verify")
    cli(*setup, *UPGRADE)
    cli(*setup, "--set=docker.users=ada")
    ready.sh("apt-get clean; rm /etc/apt/sources.list.d/graphics-drivers*.list")
    first, upgrade, user = runs(cli, ready)
    assert [change["summary"] for change in user["changes"]] == ["add ada to the docker group"]
    assert first["time"] < upgrade["time"] and "@" in user["by"] and user["task"] == "setup"

    back = cli("rollback", "--host", ready.name, "--to", upgrade["id"], "--reboot", "--json")

    assert probes.loaded_driver(back) == "580.178.04"
    assert (probes.installed(ready), in_docker_group(ready)) == (packages, {"ops"})
    undoer = runs(cli, ready)[-1]["id"]
    assert cli("history").stdout.count(f"taken back by {undoer}") == 2
    again = cli("rollback", "--host", ready.name, "--json").host
    assert again["state"] == "unchanged" and f"--to {first['id']}" in again["notes"][1]
    for run, complaint in (undoer, "does not make changes again"), ("20200101", "no host has had"):
        assert complaint in cli("rollback", "--host", ready.name, "--to", run, expect=2).text


@pytest.mark.full
@pytest.mark.parametrize("release", [False, True])
def test_a_later_setup_with_other_settings_is_a_run_of_its_own(boot, cli, release):
    host = boot("dgx1-bionic")
    cli("setup", "--host", host.name, expect=4)
    host.sh("useradd x;" + AS_THE_RELEASE_WROTE_IT * release)
    host.reboot()
    cli("setup", "--host", host.name, "--set=docker.users=x", "--no-verify")

    back = cli("rollback", "--host", host.name, "--json")

    assert back.summaries == ["take x out of the docker group"]
    assert back.checks["container.gpus"]["status"] == "pass"


def test_nothing_is_rolled_back_after_an_upgrade_that_failed_on_the_canary(fleet, cli, tmp_path):  # noqa: F811
    hosts = fleet(2)
    hosts[0].sh("echo 595.91.07 > /etc/lab/does-not-compile")
    upgrade = ("setup", "--inventory=hosts", *UPGRADE, "--set=driver.source=cuda", "--json")
    assert states(cli(*upgrade, expect=1)) == ["failed", "not-attempted"]
    disks = list(map(probes.disk_state, hosts))

    assert states(cli("rollback", "--inventory=hosts", "--host=n2", "--json")) == ["unchanged"]
    (cli.folder / ".gpu-provision").rename(tmp_path / "as-on-a-colleagues-machine")
    assert states(cli("rollback", "--inventory=hosts", "--json")) == ["unchanged"] * 2

    assert list(map(probes.disk_state, hosts)) == disks


@pytest.mark.full
def test_a_rollback_goes_behind_a_canary_that_must_verify(fleet, cli):  # noqa: F811
    hosts = canary, other, never_reached = fleet(3)
    for host, name in (canary, "n1"), (other, "n2"):
        host.sh("useradd ada")
        cli("setup", "--inventory=hosts", "--host", name, "--set=docker.users=ada", "--no-verify")
    canary.sh(faults.state("remap_failure=Yes"))
    rollback = ("rollback", "--inventory=hosts", "--json")

    for _ in range(2):
        assert states(cli(*rollback, expect=1)) == ["failed", "not-attempted", "unchanged"]

    canary.sh("rm /run/lab/state-1")
    assert states(cli(*rollback)) == ["unchanged", "changed", "unchanged"]
    assert list(map(in_docker_group, hosts)) == [{"ops"}] * 3
    assert "docker-ce" in probes.installed(never_reached)


@pytest.mark.full
def test_going_back_to_a_run_includes_the_later_commands_of_its_rollout(fleet, cli):  # noqa: F811
    hosts = fleet(2)
    for host, name in zip(hosts, ("n1", "n2"), strict=True):
        host.sh("useradd ada")
        cli("setup", "--inventory=hosts", "--host", name, "--set=docker.users=ada", "--no-verify")
    cli("rollback", "--inventory=hosts", "--no-verify", "--to", runs(cli, hosts[0])[-1]["id"])
    assert list(map(in_docker_group, hosts)) == [{"ops"}] * 2


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (f"sed -i 2i12345 {JOURNAL}", "is damaged at line 2"),
        pytest.param(f"seq 99 | gzip > {JOURNAL}", "is damaged in", marks=pytest.mark.full),
    ],
)
def test_a_damaged_journal_is_named_with_a_way_on(ready, cli, damage, named):
    ready.sh(damage)
    assert named in cli("setup", "--host", ready.name, "--no-verify").stdout
    for task in ("rollback", "uninstall", "history"):
        error = cli(task, "--host", ready.name, "--json", expect=1).host["error"]
        assert named in error["message"]
    ready.sh(error["fix"].partition(": ")[2])
    assert len(runs(cli, ready)) == ("line 2" in named)


@pytest.mark.full
def test_a_fix_does_not_repeat_an_earlier_system_upgrade(ready, cli):
    cli("setup", "--host", ready.name, "--set=system.upgrade=true", "--reboot", "--no-verify")
    ready.sh(": > /run/cdi/nvidia.yaml")
    fix = cli("verify", "--quick", "--json", expect=1).checks["toolkit.cdi"]["fix"]
    assert fix == f"invoke setup --host {ready.name}"
    assert probes.type_fix(cli, fix).checks["container.cdi"]["status"] == "pass"


def test_gpus_that_vanish_are_missed_although_setup_allowed_none(ready, cli):
    cli("setup", "--host", ready.name, "--allow-no-gpu", "--no-verify")
    ready.sh("rm -r /sys/bus/pci/devices/*")
    assert cli("verify", "--quick", "--json", expect=1).checks["hardware.gpus"]["status"] == "fail"
    cli("setup", "--host", ready.name, "--allow-no-gpu", "--no-verify")
    cli("verify", "--quick")
    cli("verify", "--quick", "--set=verify.gpus=2", expect=1)


def test_what_a_host_was_set_up_with_is_never_forgotten_in_silence(ready, cli):
    (cli.folder / "site.toml").write_text("[verify]\ngpus = 2\n")
    inventory = f"n1 ansible_host={ready.address} gpu_provision_playbook=site.toml\n"
    (cli.folder / "hosts").write_text(inventory)
    setup = ("setup", "--host=n1", "--no-verify", "--json")
    cli(*setup, "--inventory=hosts", "--set=timeouts.pull=99")

    again = cli(*setup)

    assert "hosts for n1, as the last setup did" in again.stderr
    assert "the last setup had --set timeouts.pull=99" in " ".join(again.host["notes"])
    assert cli("verify", "--quick", "--json").checks["hardware.count"]["status"] == "pass"
