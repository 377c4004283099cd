import pytest

from provision.versions import parse_version


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("6.8.0-85-generic", "6.8.0-100-generic"),
        ("6.12.9+deb13-amd64", "6.12.41+deb13-amd64"),
        ("19.03.15", "20.10.5+dfsg1"),
        ("unknown", "0.1"),
    ],
)
def test_versions_are_in_the_order_of_their_numbers(older, newer):
    assert parse_version(older) < parse_version(newer)


def test_later_parts_can_be_left_out():
    assert str(parse_version("12.4.131", 2)) == "12.4"
