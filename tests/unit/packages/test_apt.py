from provision.packages.apt import apt_cli


def test_each_package_that_no_source_offers_is_named_once():
    said = """\
E: Version '9.9' for 'tmux' was not found
E: Unable to locate package containerd.io
E: Couldn't find any package by glob 'containerd.io'
E: Couldn't find any package by regex 'containerd.io'
E: Package 'docker-ce' has no installation candidate
"""
    assert apt_cli.not_available(said) == ["tmux 9.9", "containerd.io", "docker-ce"]


def test_a_conflict_is_not_taken_for_a_missing_package():
    assert (
        apt_cli.not_available("E: Unable to correct problems, you have held broken packages.") == []
    )
