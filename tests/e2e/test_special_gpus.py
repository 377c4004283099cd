"""GPUs that are not plain cards, hosts in clouds, and the module's options."""

import pytest

from tests.e2e import probes
from tests.e2e.probes import loaded_driver
from tests.lab.processes import wait_until
from tests.lab.profiles import Profile
from tests.lab.releases import JAMMY, NOBLE

PROFILING = "--set=driver.module_options=NVreg_RestrictProfilingToAdminUsers=0"
PARAMS = "cat /proc/driver/nvidia/params"
AZURE_A10 = """sed -i '/^GPUS/cGPUS=2236' /etc/lab/hardware
    echo SUBSYSTEM=14bb >> /etc/lab/hardware"""
# As the real unit, it has a job until the user's own commands have ended.
CLOUD_INIT = """mkdir -p /run/cloud-init
    printf '[Service]\\nType=oneshot\\nExecStart=/bin/sh /root/user-data\\n' \
        > /etc/systemd/system/cloud-final.service
    echo 'until [ -e /run/go ]; do sleep 0.1; done; useradd ada' > /root/user-data
    systemctl start --no-block cloud-final"""


def test_a_vgpu_guest_is_refused_until_it_has_its_own_driver(ready, cli):
    ready.sh(AZURE_A10)
    ready.reboot()
    disk, setup = probes.disk_state(ready), ("setup", "--host", ready.name, "--reboot", "--json")

    refused = cli(*setup, expect=2).host["error"]
    first = cli("verify", "--host", ready.name, "--quick", "--json", expect=1).host["checks"][0]

    assert refused["cause"] == first["cause"] == "vgpu-needs-guest-driver"
    assert "GRID" in refused["fix"]
    assert probes.disk_state(ready) == disk
    ready.sh("sed -i 's/ *$/ grid/' /usr/lib/modules/*/updates/dkms/nvidia.ko; modprobe nvidia")
    assert loaded_driver(cli(*setup)) == "580.178.04"
    other = cli(*setup, "--set=driver.version=595", expect=2)
    assert other.host["error"]["cause"] == "vgpu-needs-guest-driver"


@pytest.mark.full
def test_module_options_take_effect_through_the_initramfs_and_a_reboot(ready, cli):
    ready.sh("touch /etc/lab/nvidia-in-initramfs")
    setup = ("setup", "--host", ready.name, "--json")
    assert "reboot" in cli(*setup, PROFILING, "--dry-run").summaries
    cli(*setup, PROFILING, expect=4)

    check = cli("verify", "--quick", "--json", expect=1).checks["driver.options"]
    fixed = probes.type_fix(cli, check["fix"])

    assert fixed.checks["driver.options"]["status"] == "pass"
    assert "RmProfilingAdminOnly: 0" in ready.sh(PARAMS)
    assert cli(*setup, PROFILING, "--no-verify").host["state"] == "unchanged"
    assert "until the next reboot" in " ".join(cli(*setup, "--no-verify").host["notes"])
    assert not ready.try_sh("grep -r NVreg /etc/modprobe.d /boot").stdout


def test_someone_elses_value_for_an_option_is_named_and_left(ready, cli):
    option = "NVreg_RestrictProfilingToAdminUsers=1"
    for file, theirs in {
        "/etc/modprobe.d/security.conf": f"options nvidia \\\n  {option}\n",
        "/etc/default/grub": f'GRUB_CMDLINE_LINUX="quiet nvidia.{option}"\n',
    }.items():
        ready.path(file).write_text(theirs)
        assert f"{file} sets" in cli("setup", "--host", ready.name, PROFILING, expect=2).stdout
        ready.path(file).unlink()


@pytest.mark.full
def test_an_aws_g4dn_gets_proprietary_modules_without_gsp(boot, cli):
    host = boot(Profile(NOBLE, ("1eb8",)))
    host.sh("echo INSTANCE_TYPE=g4dn.xlarge >> /etc/lab/hardware")
    host.reboot()
    setup = ("setup", "--host", host.name, "--json")
    assert "proprietary" in cli(*setup).checks["driver.loaded"]["detail"]
    assert "EnableGpuFirmware: 0" in host.sh(PARAMS)
    assert cli(*setup, "--no-verify").host["state"] == "unchanged"


@pytest.mark.full
def test_a_gh200_gets_movable_memory_now_and_at_every_boot(boot, cli):
    host = boot(Profile(JAMMY, ("2342",)))
    theirs = "echo GRUB_CMDLINE_LINUX=iommu=pt > /etc/default/grub.d/site.cfg"
    host.sh(f"mkdir -p /etc/default/grub.d; {theirs}")
    cli("setup", "--host", host.name)
    host.reboot()
    cli("verify", "--quick")

    host.sh("rm /etc/default/grub.d/*; update-grub")
    assert "update GRUB's menu" in cli("setup", "--host", host.name, "--dry-run").stdout
    host.reboot()
    first = cli("verify", "--quick", "--json", expect=1).host["checks"][0]
    assert first["cause"] == "gpu-memory-not-movable"
    cli("setup", "--host", host.name, "--reboot")


def test_cloud_init_is_waited_for_but_not_for_ever(ready, cli):
    ready.sh(CLOUD_INIT)
    setup = ("setup", "--host", ready.name, "--no-verify", "--json")
    impatient = cli(*setup, "--set=timeouts.apt_lock=1")
    assert "cloud-init is still running" in " ".join(impatient.host["notes"])

    process = cli.start(*setup, "--set=docker.users=ada")
    wait_until(lambda: ready.try_sh("pgrep -xf 'sleep 1'").stdout, "setup to wait")
    ready.sh("touch /run/go")

    assert cli.finish(process).summaries == ["add ada to the docker group"]
