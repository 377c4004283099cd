import json
import subprocess
import sys
from pathlib import Path

import pytest

from provision.errors import BadInput
from provision.redaction import redact
from provision.training.bench import native
from provision.training.jobs import scripts
from provision.training.jobs.variables import read_variables

AWKWARD = {"PEM": "a 'b'\n\"$c\" \\n\n\n", "code": "x\r", "ONE": " `id` %s \\c # é ", "NONE": ""}
SHOW = "import json, os, sys; print(json.dumps([dict(os.environ), sys.stdin.read()]))"


def read(text):
    Path("env").write_text(text)
    return read_variables([], ["env"])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('"a # b" # "c"', "a # b"),
        (r'"say \"hi\" # twice"', 'say "hi" # twice'),
        (r'"a\" # b"', 'a" # b'),
        (r"'it\'s'", "it's"),
        ("\"one\n\n# two\nC='3'\n\"", "one\n\n# two\nC='3'\n"),
        ('\'{\n "a": "x\\ny\\""\n}\'', '{\n "a": "x\\ny\\""\n}'),
        (r'"C:\new\table"', r"C:\new\table"),
        (r"'\\server\share\'", "\\\\server\\share\\"),
        (r'"\"a\" \n\\"', r'"a" \n\\'),
        (r"a\\b\n", r"a\\b\n"),
        ('"{"a": 1}"', '{"a": 1}'),
        ('"my program" --flag', '"my program" --flag'),
        ('"${HOME} $B"', "${HOME} $B"),
        ("#1", "#1"),
        (" # nothing", ""),
    ],
)
def test_a_value_comes_through_whole(written, value):
    assert read(f"A={written}\nB='next'\n") == {"A": value, "B": "next"}


@pytest.mark.parametrize("line", ['B="hunter2', "hunter2 x", "hunter2", "=hunter2", "1B=hunter2"])
def test_a_bad_line_has_its_number_and_no_value(line, caplog):
    with pytest.raises(BadInput, match=r"^line 5 of env") as error:
        read(f"A='1\n2'\n\n  \n{line}\nC=3\n")
    assert "hunter2" not in f"{error.value} {error.value.fix} {caplog.text}"


def test_each_line_of_a_secret_is_masked():
    read('KEY="first-half-of-it\nsecond-half-of-it"')
    assert redact("got second-half-of-it") == "got ***"


def test_docker_gets_each_value_from_its_env_file_or_its_environment():
    command = ["sh", "-s", sys.executable, "-c", SHOW]
    output = subprocess.check_output(command, input=scripts.with_variables(AWKWARD))
    environment, env_file = json.loads(output)
    lines = (line.partition("=") for line in env_file.splitlines())
    assert {name: text if equals else environment[name] for name, equals, text in lines} == AWKWARD
    assert "ONE" not in environment


def test_a_native_run_gets_each_value():
    script = native.script("unit-test", [sys.executable, "-c", SHOW], "python", at_home=False)
    output = subprocess.check_output(["sh", "-c", script], input=native.variables(AWKWARD, []))
    assert AWKWARD.items() <= json.loads(output)[0].items()
