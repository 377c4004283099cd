import pytest
from hypothesis import given
from hypothesis import strategies as st

from provision.config.ranges import expand, fold
from provision.errors import BadInput


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gpu[01-03,07],ops@dgx1:2222", "gpu01 gpu02 gpu03 gpu07 ops@dgx1:2222"),
        (" rack[1-2]n[1-2] ,b,", "rack1n1 rack1n2 rack2n1 rack2n2 b"),
        ("n[3,1-3],n1", "n3 n1 n2"),
        ("n[9-10],n[099-100]", "n9 n10 n099 n100"),
        ("n[01:05:2],m[:1],k[1-5/4]", "n01 n03 n05 m0 m1 k1 k5"),
        ("n-[a:c],[A:E:4]", "n-a n-b n-c A E"),
        ("ops@10.0.0.[1-2]:22", "ops@10.0.0.1:22 ops@10.0.0.2:22"),
        ("[::1]:22,ops@[fe80::1],[1:2:3:4:5:6:7:8]", "[::1]:22 ops@[fe80::1] [1:2:3:4:5:6:7:8]"),
    ],
)
def test_expansion(text, names):
    assert expand(text) == names.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpu[1-999999999]", "limit of 50,000 hosts"),
        ("a[1-999]b[1-999]c[1-999]", "limit of 50,000 hosts"),
        ("a[1-30000],b[1-30000]", "limit of 50,000 hosts"),
        ("a" * 300 + "[1-2]", "more than 200 characters"),
        ("gpu[5-1]", "count upwards"),
        ("gpu[1:5:0]", "count upwards"),
        ("gpu[1-03]", "leading zeros"),
        ("gpu[001-10]", "leading zeros"),
        ("gpu[]", "not a range"),
        ("gpu[1-c]", "not a range"),
        ("gpu[1-3", "not a host"),
        ("-oProxyCommand[1-2]", "not a host"),
        (" , ", "not a host"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(BadInput, match=message):
        expand(text)


@pytest.mark.parametrize(
    "text", ["gpu[01-62],dgx1", "n[8-11,20].dc2.lab", "r1n[1-4],r2n[1-4]", "ops@n[1-2]:22,local"]
)
def test_folding_is_short(text):
    assert fold(expand(text)) == text


NAMES = st.from_regex(r"(u1@)?[an01][n0189.-]{0,4}(:2[12])?|\[::[12]\]|fe80::[129]", fullmatch=True)
PADDED = st.builds("n{:0{}}".format, st.integers(0, 12) | st.integers(97, 102), st.integers(1, 3))


@given(st.lists(NAMES | PADDED, min_size=1, max_size=40))
def test_expansion_undoes_folding(names):
    assert set(expand(fold(names))) == set(names)
