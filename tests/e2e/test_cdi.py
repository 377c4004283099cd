"""CDI specs with a past. Docker's own CDI library is the judge of what resolves."""

import pytest

from tests.e2e import probes

SPEC = "/etc/cdi/nvidia.yaml"
MOVE_TO_ETC = f"mkdir -p /etc/cdi; mv /run/cdi/nvidia.yaml {SPEC}"


def resolves(host):
    run = f"docker run --rm --device nvidia.com/gpu=all {probes.CUDA_IMAGE} nvidia-smi -L"
    return not host.try_sh(run).returncode


def cdi_check(cli, host, expect):
    return cli("verify", "--host", host.name, "--quick", "--json", expect=expect).checks[
        "toolkit.cdi"
    ]


def test_a_backup_is_no_spec_and_two_specs_that_clash_are_named(ready, cli):
    ready.sh(f"{MOVE_TO_ETC}; sed 's/so[.]580/so.570/g' {SPEC} > {SPEC}.bak")
    assert cli("setup", "--host", ready.name, "--json").host["state"] == "unchanged"
    assert resolves(ready)

    ready.sh(f"nvidia-ctk cdi generate --output={SPEC}.bak")
    assert not resolves(ready)
    check = cdi_check(cli, ready, expect=1)
    assert f"{SPEC} and {SPEC}.bak.yaml" in check["detail"]
    setup = cli("setup", "--host", ready.name, "--no-verify", "--json")
    assert (setup.summaries, check["detail"] in " ".join(setup.host["notes"])) == ([], True)

    ready.sh(check["fix"].partition(": ")[2], user="ops")
    assert resolves(ready)
    assert cdi_check(cli, ready, expect=0)["status"] == "pass"


@pytest.mark.parametrize(
    ("history", "detail"),
    [
        (
            f"""mkdir /run/nvidia-persistenced; touch /run/nvidia-persistenced/socket
            nvidia-ctk cdi generate --output={SPEC}; rm -r /run/nvidia-persistenced""",
            "/run/nvidia-persistenced/socket does not exist",
        ),
        pytest.param(
            "rm /dev/nvidia-uvm", "/dev/nvidia-uvm does not exist", marks=pytest.mark.full
        ),
        pytest.param(
            f"""mv /dev/nvidia-uvm /dev/later; nvidia-ctk cdi generate --output={SPEC}
            mv /dev/later /dev/nvidia-uvm""",
            "it lacks /dev/nvidia-uvm",
            marks=pytest.mark.full,
        ),
        pytest.param(
            f"sed -i '/path: .dev.nvidia-uvm/{{n;s/major: .*/major: 511/}}' {SPEC}",
            "/dev/nvidia-uvm has another device number now",
            marks=pytest.mark.full,
        ),
    ],
    ids=["socket", "node", "early", "number"],
)
def test_a_stale_spec_is_named_and_written_again(ready, cli, history, detail):
    ready.sh(f"{MOVE_TO_ETC}\n{history}")
    assert resolves(ready) == ("does not exist" not in detail)

    check = cdi_check(cli, ready, expect=1)

    assert check["detail"] == f"{SPEC} is stale: {detail}"
    assert probes.type_fix(cli, check["fix"]).summaries == [f"write {SPEC} again"]
    assert resolves(ready)
    assert "/dev/nvidia-uvm" in ready.path(SPEC).read_text()


@pytest.mark.full
def test_cdi_outlives_the_next_restart_of_a_docker_whose_settings_were_lost(ready, cli):
    ready.sh("echo {} > /etc/docker/daemon.json")
    cli("setup", "--host", ready.name, "--no-verify")
    ready.sh("systemctl restart docker")
    probes.start_container(ready, "thesis", "--device nvidia.com/gpu=all")
    assert ready.sh("docker exec thesis nvidia-smi -L | wc -l") == "2"
