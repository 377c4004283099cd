"""Setting up, proving, using and undoing, on the real nvidia-smi, Docker and Rust coreutils."""

import re

from tests.e2e import probes
from tests.e2e.student import TRAINING, Student, enrol, uuids
from tests.lab.processes import wait_until

PROVEN = (
    *("hardware.memory", "hardware.fabric", "hardware.nvlink", "hardware.topology", "driver.gpus"),
    *("driver.persistence", "container.gpus", "container.cdi", "container.isolation"),
    "container.cuda",
)


def test_the_parts_are_real(ready):
    driver = ready.sh("nvidia-smi --query-gpu=driver_version --format=csv,noheader -i 0")
    docker = ready.sh("docker version --format '{{.Server.Version}}'")
    coreutils = {ready.sh(f"{name} --version").split(None, 1)[1] for name in ("timeout", "stat")}
    print(f"\nnvidia-smi {driver}, Docker {docker}, {', '.join(coreutils)}")

    assert ready.path("/usr/bin/nvidia-smi").read_bytes()[:4] == b"\x7fELF"
    assert int(re.match(r"\d+", docker)[0]) >= 28
    assert all("uutils" in version for version in coreutils)


def test_setup_brings_a_bare_host_to_proven_containers(first):
    assert (first.outcome.host["state"], first.rebooted) == ("changed", True)
    assert {first.outcome.checks[id_]["status"] for id_ in PROVEN} == {"pass"}


def test_verify_passes_and_a_second_setup_changes_nothing(ready, cli):
    before = probes.disk_state(ready), probes.service_starts(ready), ready.boot_id()

    again = cli("setup", "--host", ready.name, "--reboot", "--json")
    verify = cli("verify", "--json")

    assert (again.host["state"], again.summaries) == ("unchanged", [])
    assert verify.host["state"] == "healthy"
    assert {verify.checks[id_]["status"] for id_ in PROVEN} == {"pass"}
    assert (probes.disk_state(ready), probes.service_starts(ready), ready.boot_id()) == before


def test_a_job_gets_its_gpus_and_is_seen_and_stopped(ready, cli):
    enrol(ready)
    student = Student(cli, ready)
    assert (
        uuids(student.output("nvidia-smi -L", "--gpus", "2,3"))
        == uuids(ready.sh("nvidia-smi -L"))[2:4]
    )

    student.run("thesis", "--gpus", "5", "--", *TRAINING)
    gpus = cli("status", "--host", ready.name, "--json").host["gpus"]
    assert [gpu["index"] for gpu in gpus if gpu["held_by"]] == [5]
    assert "stopped (exit 7)" in student("stop", "thesis").stdout
    assert student("logs", "thesis").stdout == "began\nsaved\n"


def test_killing_its_session_stops_a_job_where_there_is_no_sg(ready, cli):
    late = Student(cli, ready, "late")
    ready.sh("rm -f /usr/bin/sg; useradd -m late")
    late.sh("tmux new-session -d -s old")
    ready.sh("usermod -aG docker late")
    late.run("a", "--", *TRAINING)
    wait_until(lambda: "began" in late.sh("tmux capture-pane -p -t =a:"), "the session")

    late.sh("tmux kill-session -t =a")

    assert late("logs", "a", "--follow", seconds=60).stdout == "began\nsaved\n"
    assert late.job("a")["state"] == "stopped"


def test_a_command_that_hangs_ends_at_its_deadline(ready, cli):
    """The Rust `timeout` has other exit codes than GNU's, and signals only its own child."""
    ready.sh("printf '#!/bin/sh\\nsleep 999\\n' | install /dev/stdin /usr/local/bin/nvidia-smi")
    verify = cli("verify", "--host", ready.name, "--timeout=9", "--json", expect=1, seconds=40)
    assert verify.host["checks"][0]["cause"] == "gsp-timeout-nvidia-smi-hangs"
    assert ready.try_sh("pgrep -xf 'sleep 999'").stdout == ""


def test_uninstall_takes_it_all_away(ready, cli):
    cli("uninstall", "--host", ready.name)
    assert not [name for name in probes.installed(ready) if "nvidia" in name or "docker" in name]
