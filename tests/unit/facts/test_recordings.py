"""Output that `make test-gpu` has saved, replayed through the parsers; and how it is masked."""

from pathlib import Path

import pytest

from tests.gpu.masking import Mask
from tests.gpu.recording import Recording
from tests.gpu.test_parsers import *  # noqa: F403

FOLDERS = sorted((Path(__file__).parents[2] / "gpu/recordings").iterdir())
UUID = "5d1c9a3e-77b0-4c1f-9e2a-0b6f4e8d2c11"


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def recording(request):
    return Recording.load(request.param)


def test_a_mask_hides_each_identifier_in_the_same_way_everywhere():
    mask = Mask()
    report = mask(
        f"<serial>1654922006536</serial><uuid>GPU-{UUID}</uuid><pdi>0x9ab41c07de55f210</pdi>"
        "<chassis_serial_number>N/A</chassis_serial_number><total>81559 MiB</total>"
        "<clusterUuid>00000000-0000-0000-0000-000000000000</clusterUuid>"
    )
    log = mask(
        f"2026-12-01T10:00:00+0000 dgx7 kernel: NVRM: GPU at PCI:0000:1b:00: GPU-{UUID.upper()}\n"
        f"NVRM: GPU Board Serial Number: 0324118032881\n1654922006536, MIG-{UUID[:-1]}0"
    )

    assert report == (
        "<serial>0000000000001</serial><uuid>GPU-00000001-0000-0000-0000-000000000000</uuid>"
        "<pdi>0x0000000000000002</pdi>"
        "<chassis_serial_number>N/A</chassis_serial_number><total>81559 MiB</total>"
        "<clusterUuid>00000000-0000-0000-0000-000000000000</clusterUuid>"
    )
    assert log == (
        "2026-12-01T10:00:00+0000 host kernel: NVRM: GPU at PCI:0000:1b:00:"
        " GPU-00000001-0000-0000-0000-000000000000\nNVRM: GPU Board Serial Number: 0000000000003\n"
        "0000000000001, MIG-00000002-0000-0000-0000-000000000000"
    )
