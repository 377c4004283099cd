"""The tests of a GPU's faults, again, with the real nvidia-smi doing the printing."""

import pytest

from tests.e2e import faults
from tests.e2e.test_faults import assert_it_leads
from tests.e2e.test_gpu_errors import *  # noqa: F403

# The rest do not pass through nvidia-smi, or need a newer one than Debian has.
SEEN_BY_NVIDIA_SMI = (
    *("ecc-errors", "remap-waits", "remap-failed", "worn-out", "too-hot", "narrow-link"),
    *(
        "gpu-does-not-start",
        "lost-cells",
        "reset-cells",
        "reset-and-no-handle",
    ),
    *("link-down", "not-registered"),
)


@pytest.mark.parametrize("name", SEEN_BY_NVIDIA_SMI)
def test_a_fault_leads(shared, cli, name):
    shared.sh("rm -f /run/lab/state-*; cp -a /run/as-it-was/. /run/lab")
    assert_it_leads((faults.PASSING | faults.ON_A_BOARD)[name], shared, cli, "--quick")
