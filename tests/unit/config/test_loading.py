from pathlib import Path

import pytest

from provision.config.loading import load_playbook, shipped_names
from provision.errors import BadInput

TEXT = '# Jürgen\'s hosts\n[docker]\nusers = ["ada"]\n'


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_playbooks_load(name):
    assert load_playbook(name).ngc.registry


def test_later_layers_win():
    Path("mine.toml").write_text("[timeouts]\ncommand = 1\npull = 1\nreboot = 1")
    Path("gpu-provision.toml").write_text("timeouts = {pull = 2, reboot = 2}")
    timeouts = load_playbook("mine.toml", ["timeouts.reboot=3"]).timeouts
    assert (timeouts.packages, timeouts.command, timeouts.pull, timeouts.reboot) == (3600, 1, 2, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, newline):
    Path("mine.toml").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert load_playbook("mine.toml").docker.users == ("ada",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[driver]\npersistance = true",
            "key driver.persistance. Did you mean driver.persistence?",
        ),
        ("[dokcer]\nusers = []", "key dokcer.users. Did you mean docker.users?"),
        ("upgrade = true", "key upgrade. Did you mean system.upgrade?"),
        (
            '[system]\nupgrade = "ture"',
            'upgrade must be true or false, not "ture". Did you mean true?',
        ),
        ('[docker]\nusers = "ada"', "docker.users must be a list, each item a user name"),
        ('[docker]\nusers = ["a; reboot"]', "each item a user name"),
        ('[ngc]\nregistry = "nvcr.io\\n"', "must be a registry's host name"),
        ("[timeouts]\npull = 0", "must be from 1 to 86400 seconds"),
        ('[driver]\nsource = "ubunut"', 'must be one of "auto", "ppa"'),
        ('[driver]\nmodules = "opne"', "Did you mean open?"),
        ("[driver]\nversion = 580.95", "must be a branch, version or constraint"),
        ('[repositories.ppa]\nurl = "https://a:b@mirror"', "auth.conf.d"),
        ("docker = true", "docker is a section"),
        ("format = 2", "this release reads format 1"),
        ("\n[docker\n", "line 2"),
        pytest.param("a = " + "[" * 5000, "limit of 100 levels", id="deep"),
        pytest.param("#" * 2_000_000, "limit of 1 MiB", id="huge"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(BadInput) as refusal:
        load_playbook("mine.toml")
    assert str(refusal.value).startswith("mine.toml")
    assert message in str(refusal.value)


@pytest.mark.parametrize("value", ['["ada", "bo"]', "[ada, bo]", "ada,bo"])
def test_set_takes_lists_as_the_shell_leaves_them(value):
    assert load_playbook(assignments=[f"docker.users={value}"]).docker.users == ("ada", "bo")


def test_set_reads_digits_as_text_where_text_is_wanted():
    playbook = load_playbook(assignments=["ngc.user=1000", "docker.users=1001"])
    assert (playbook.ngc.user, playbook.docker.users) == ("1000", ("1001",))


def test_missing_files_are_named(monkeypatch):
    with pytest.raises(BadInput, match="Did you mean default"):
        load_playbook("defualt")
    monkeypatch.setenv("GPU_PROVISION_CONFIG", "gone.toml")
    with pytest.raises(BadInput, match=r"cannot read gone\.toml"):
        load_playbook()
