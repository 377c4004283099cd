"""Held locks, full disks, bad links, and a Docker that has yet to be placed."""

import json

import pytest

from tests.e2e import probes
from tests.lab.packages.deb import Deb

NO_TOOLKIT = "dpkg --remove nvidia-container-toolkit; apt-get clean"
NEW_DRIVER = ("--set", "driver.version=595", "--reboot", "--json")


@pytest.mark.parametrize("lock", ["/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock"])
def test_a_held_lock_is_waited_for_with_a_deadline_on_an_old_apt(boot, cli, lock):
    host = boot("dgx1-bionic")
    probes.hold_apts_lock(host, lock)
    setup = ("setup", "--host", host.name, "--json")

    error = cli(*setup, "--set", "timeouts.apt_lock=1", expect=4).host["error"]

    assert error["cause"] == "apt-lock-held"
    assert f"held by apt-get (pid {host.sh('pgrep -o -x apt-get')}, root)" in error["message"]


def test_setup_goes_on_when_the_lock_is_released(ready, cli):
    ready.sh(NO_TOOLKIT)
    probes.hold_apts_lock(ready)
    run = cli.start("setup", "--host", ready.name, "--no-verify")
    assert any("Waiting for apt's lock, held by apt-get" in line for line in run.stderr)
    ready.sh("touch /run/release")
    assert cli.finish(run).code == 0
    assert "nvidia-container-toolkit" in probes.installed(ready)


@pytest.mark.parametrize(
    ("mount", "damage"),
    [
        ("/var/tmp", "mount -t tmpfs -o size=1m tmpfs /var/tmp"),
        ("/var/backups", "mount -t tmpfs -o nr_inodes=50 tmpfs /var/backups"),
        (
            "/boot",
            "cp -a /boot /root; mount -t tmpfs -o size=8m tmpfs /boot; cp -a /root/boot /;"
            " head -c 5M /dev/zero >> /boot/initrd.img-$(uname -r)",
        ),
    ],
)
def test_a_full_disk_stops_an_upgrade_before_it_begins(ready, cli, mount, damage):
    ready.sh(damage)
    disk = probes.disk_state(ready)
    error = cli("setup", "--host", ready.name, *NEW_DRIVER, expect=1).host["error"]
    assert f"not enough room: {mount} has" in error["message"]
    assert probes.disk_state(ready) == disk


@pytest.mark.full
def test_a_new_docker_is_placed_where_there_is_room_and_off_the_sites_addresses(boot, cli):
    host = boot("server-noble")
    host.sh("mkdir /var/lib/containerd /raid")
    for store in ("containerd", "docker"):  # With room for Docker, containerd would follow it.
        host.sh(f"mount -t tmpfs -o size=9m tmpfs /var/lib/{store}")
    host.sh("mount -t tmpfs -o size=4g tmpfs /raid; echo nameserver 172.17.0.53 > /etc/resolv.conf")
    setup, disk = ["setup", "--host", host.name], probes.disk_state(host)

    refused = cli(*setup, expect=2).stdout
    assert "the DNS server, 172.17.0.53" in refused
    assert "docker.bridge_address" in refused
    hiding = f"--set=docker.bridge_address={host.network.address(100)}/25"
    assert f"the SSH client, {host.network.address(1)}" in cli(*setup, hiding, expect=2).stdout
    setup += [
        "--set=docker.bridge_address=10.200.0.1/24",
        "--set=docker.address_pools=10.201.0.0/16",
    ]
    assert "/var/lib/containerd has 9 MB free" in cli(*setup, expect=1).stdout
    assert probes.disk_state(host) == disk

    cli(*setup, "--set=docker.storage=/raid")

    assert host.sh("docker info --format '{{.DockerRootDir}}'") == "/raid/docker"
    assert host.sh("ls /raid/containerd")
    assert not host.sh("find /var/lib/docker /var/lib/containerd -mindepth 1")
    assert "10.200.0.1/24" in host.sh("ip address show docker0")
    assert "10.201.0.0/24" in host.sh("docker network inspect $(docker network create lab)")
    elsewhere = cli(*setup, "--set=docker.storage=/srv", "--no-verify", "--json")
    assert elsewhere.host["state"] == "unchanged"
    assert "stays in /raid/docker" in " ".join(elsewhere.host["notes"])
    assert json.loads(host.sh("cat /etc/docker/daemon.json"))["data-root"] == "/raid/docker"


def test_a_passing_fault_in_a_download_is_tried_again(ready, cli, lab):
    ready.sh(NO_TOOLKIT)
    lab.spoil_downloads(ready, "corrupt")
    assert "to try the download again" in cli("setup", "--host", ready.name, "--no-verify").stderr


@pytest.mark.parametrize("fault", [pytest.param("corrupt", marks=pytest.mark.full), "stall"])
def test_the_old_driver_stays_when_the_new_one_cannot_be_downloaded(ready, cli, lab, fault):
    packages = probes.installed(ready)
    lab.spoil_downloads(ready, *[fault] * 200)
    deadline = ["--set=timeouts.packages=6"] * (fault == "stall")
    error = cli("setup", "--host", ready.name, *NEW_DRIVER, *deadline, expect=1).host["error"]
    assert "download the packages, so none was touched" in error["message"]
    assert probes.installed(ready) == packages


def test_a_package_outside_the_stack_is_never_removed_for_a_new_driver(ready, cli):
    Deb("site-solver", "1", ("libnvidia-compute-580",)).build(ready.path("/root/debs"))
    ready.sh("dpkg --install /root/debs/*.deb")
    refused = cli("setup", "--host", ready.name, *NEW_DRIVER, expect=2)
    assert "would remove site-solver" in refused.host["error"]["message"]
