import pytest

from provision.config.inventory import InventoryHost, select
from provision.errors import BadInput

GROUPS = {
    "gpu01": ("rack1", "train"),
    "gpu02": ("rack1", "train"),
    "gpu03": ("rack2", "train"),
    "ops@dgx1:2222": (),
    "fe80::1": ("rack2",),
}
ENTRIES = [InventoryHost(name, name, groups=groups) for name, groups in GROUPS.items()]


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        ([], " ".join(GROUPS)),
        (["all"], " ".join(GROUPS)),
        (["gpu03, gpu01", "gpu01"], "gpu01 gpu03"),
        (["gpu[01,03-09]"], "gpu01 gpu03"),
        (["gpu[01:02]:rack2"], "gpu01 gpu02 gpu03 fe80::1"),
        (["!gpu02,train"], "gpu01 gpu03"),
        (["train:&rack1:!gpu01"], "gpu02"),
        (["!rack*"], "ops@dgx1:2222"),
        (["ungrouped"], "ops@dgx1:2222"),
        (["dgx1"], "ops@dgx1:2222"),
        (["ops@dgx1:2222,fe80::1"], "ops@dgx1:2222 fe80::1"),
        (["g?u*3"], "gpu03"),
    ],
)
def test_patterns(patterns, names):
    assert [entry.name for entry in select(ENTRIES, patterns)] == names.split()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("trian", r"trian matches no host or group. Did you mean train\?"),
        ("all:!rakc1", r"!rakc1 matches no host or group. Did you mean rack1\?"),
        ("gpu01:22", "gpu01:22 matches no"),
        ("a*", "matches no"),
        ("!", "matches no"),
        ("rack1,&rack2", "no host is left"),
        ("train[0:1]", "positions in the group train"),
        ("gpu[1-999999999]", "limit"),
        ("gpu[1-9999]*", "limit"),
        (" ", "empty"),
    ],
)
def test_refusals(pattern, message):
    with pytest.raises(BadInput, match=message):
        select(ENTRIES, [pattern])


def test_a_name_of_both_a_host_and_a_group_is_ambiguous():
    with pytest.raises(BadInput, match="both a host and a group"):
        select([*ENTRIES, InventoryHost("train", "train")], ["train"])
