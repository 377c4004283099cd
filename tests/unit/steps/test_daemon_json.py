import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provision.errors import Refused
from provision.steps import daemon_json_rules
from provision.steps.daemon_json import require_no_clash, with_runtime, without_ours

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=5,
)
tables = st.dictionaries(st.text(max_size=5), values, max_size=4)


@given(tables, tables, st.booleans())
def test_no_foreign_key_is_lost_and_a_second_merge_changes_nothing(theirs, runtimes, as_default):
    text = with_runtime(json.dumps({**theirs, "runtimes": runtimes}), as_default)
    merged = json.loads(text)
    assert {key: merged[key] for key in theirs} == theirs
    assert merged["runtimes"] == {
        **runtimes,
        "nvidia": {"args": [], "path": "nvidia-container-runtime"},
    }
    assert with_runtime(text, as_default) == text


@pytest.mark.parametrize("text", [None, "", " \n", "\ufeff{}\r\n", '{"runtimes": null}'])
def test_empty_files(text):
    assert list(json.loads(with_runtime(text, False))["runtimes"]) == ["nvidia"]


def test_nvidia_docker2s_entry_is_left_byte_for_byte():
    text = '{"runtimes":{"nvidia":{"path":"/usr/bin/nvidia-container-runtime","runtimeArgs":[]}}}'
    assert with_runtime(text, False) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [("{\n\nx}", "line 3"), ("[]", "must be an object"), ('{"a": 1, "a": 2}', "appears twice")],
)
def test_a_file_that_cannot_be_kept_whole_is_refused(text, message):
    with pytest.raises(Refused, match=message):
        with_runtime(text, False)


spaces = st.sampled_from([None, 0, 2, "\t"])


@given(tables, tables, tables, tables, spaces)
def test_no_foreign_key_is_lost_by_any_edit_or_its_undoing(top, runtimes, features, later, indent):
    original = {**top, "runtimes": runtimes, "features": features, "default-runtime": "crun"}
    text = json.dumps(original, indent=indent)
    merged = json.loads(with_runtime(text, True, cdi=True, more={"bip": "10.0.0.1/24"}))
    assert {key: merged[key] for key in top} == top
    assert merged["features"] == {"cdi": True, **features}

    undone = json.loads(without_ours(json.dumps(merged | later), text))
    assert undone == original | later | {"bip": "10.0.0.1/24"}


@pytest.mark.parametrize(
    ("flag", "key"),
    [
        ("-H fd://", "hosts"),
        ("--host=fd://", "hosts"),
        ("--data-root /raid", "data-root"),
        ("--log-opt max-size=1m", "log-opts"),
        ("--insecure-registry r:5000", "insecure-registries"),
        ("-s overlay2", "storage-driver"),
    ],
)
def test_a_key_that_is_also_a_flag_is_refused(flag, key):
    require_no_clash('{"debug": true, "s": 1}', f"/usr/bin/dockerd {flag}")
    with pytest.raises(Refused, match=key):
        require_no_clash(json.dumps({key: 1}), f"/usr/bin/dockerd {flag}")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"log-opts": {"compress": true}}', '"compress" in "log-opts" must be in quotes: "true"'),
        ('{"log-driver": "json-file", "log-opts": {"max-files": "3"}}', '"max-files" in'),
        ('{"live-restore": "true"}', '"live-restore" must be true or false'),
        ('{"bip": "10.200.0.1"}', '"bip" needs an address range'),
        ('{"default-address-pools": [{"base": "x/8"}]}', '"default-address-pools" needs'),
        ('{"dns": "10.0.0.1"}', '"dns" must be a list'),
        ('{"default-runtime": "nvida", "runtimes": {"nvidia": {}}}', '"default-runtime" is'),
    ],
)
def test_what_dockerd_would_not_start_with_is_named_without_asking_it(text, named):
    with pytest.raises(Refused, match=named):
        daemon_json_rules.require_valid(text, "")
