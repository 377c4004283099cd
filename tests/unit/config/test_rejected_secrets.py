"""A value that is refused is often a secret in the wrong place or shape."""

from pathlib import Path

import pytest

from provision.config.loading import load_playbook
from provision.config.validation import setting_types
from provision.errors import BadInput
from provision.redaction import redact, sanitize
from provision.training.jobs.variables import read_variables

SHAPES = ("ada:{}@proxy:3128", "http://ada:{} x@proxy", 'ada:"{}@p q', "https://h/?t={} x")
SECRET, KEY = "hunter2", "nvapi-hunter2_Zk-3fQ9xLm0pRs7"


def refusal(read, *arguments):
    try:
        read(*arguments)
    except BadInput as error:
        return sanitize(f"{error} {error.fix}")
    return ""


@pytest.mark.parametrize("value", [*(shape.format(SECRET) for shape in SHAPES), KEY])
def test_no_setting_repeats_one(value):
    assignments = [value, f"{value}=x", *(f"{key}={value}" for key in setting_types())]
    said = [refusal(load_playbook, "default", [each]) for each in assignments]
    assert sum(map(bool, said)) > 30
    assert [each for each in said if SECRET in each] == []


def test_a_proxy_without_its_scheme_is_named_and_not_shown():
    Path("site.toml").write_text(f'[network]\nproxy = "ada:{SECRET}"\n')
    assert refusal(load_playbook, "site.toml").startswith(
        "site.toml: network.proxy must be a URL like http://proxy:3128 None"
    )


@pytest.mark.parametrize("line", [SECRET, f"TOKEN {SECRET}", f"{SECRET}-x=1", f"export {SECRET}"])
def test_no_line_of_an_env_file_is_repeated(line):
    Path("env").write_text(f"A=1\n{line}\n")
    said = refusal(read_variables, [], ["env"])
    assert said.startswith("line 2 of env") and SECRET not in said


def test_a_login_is_masked_without_a_scheme_and_its_lookalikes_are_not():
    assert redact(f"'ada:{SECRET}@proxy:3128' is no host") == "'ada:***@proxy:3128' is no host"
    for text in ("ubuntu:24.04@sha256:ab", "-J gate:22,ada@gpu", "ada@gpu:22", "ops@desk: a@b"):
        assert redact(text) == text
