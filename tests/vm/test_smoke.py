"""The whole job on a machine with a kernel of its own."""

import os

from tests.e2e.student import IMAGE
from tests.lab.machine import CHECKOUT

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def test_setup_reboots_converges_and_verifies(vm):
    setup = ["setup", "--host", vm.name, "--reboot", "--no-verify", "--json"]
    if not vm.has_gpu:
        # With no nouveau to get rid of, it takes a new kernel to need a reboot.
        setup += ["--allow-no-gpu", "--set", "system.upgrade=true"]
    boot_id = vm.sh(BOOT_ID)

    first = vm.cli(*setup, seconds=5400)

    assert first.host["state"] == "changed"
    assert "reboot" in first.summaries or not vm.has_gpu
    assert (vm.sh(BOOT_ID) != boot_id) == ("reboot" in first.summaries)
    assert vm.cli(*setup).host["state"] == "unchanged"

    if damage := os.environ.get("BREAK"):
        vm.sh(damage)
    verify = vm.cli("verify", "--json", "--junit", CHECKOUT / "reports" / f"{vm.name}.xml")
    assert verify.checks["container.gpus"]["status"] == ("pass" if vm.has_gpu else "skip")
    if vm.has_gpu:  # Only here are the disk's and the network card's modules real.
        assert "virtio_net" in verify.checks["system.kernel"]["detail"]

    limits = "ulimit -l; cat /sys/fs/cgroup/pids.max || cat /sys/fs/cgroup/pids/pids.max"
    job = ("run", "--host", vm.name, "--image", IMAGE, "--gpu-count", int(vm.has_gpu), "--wait")
    locked, pids = vm.cli(*job, "--", "sh", "-c", f"({limits}) 2>&-").stdout.split()
    # A lab host may be unable to set these limits, so only a VM can show them.
    assert (locked, pids) == ("unlimited", "131072")
