import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provision.config.text import decode, read_script
from provision.transport import shell

WINDOWS = bytes(range(256)).decode("cp1252", errors="ignore").replace("\r", "")
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\r\ufeff")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["", "a", "é", "€", "°C", "\xa0", "“x”", "§±¿", "päßwörd"])
@pytest.mark.parametrize(
    "form", ["{}", "A={}\n", "# coding: latin-1\n{}", "gpu1\n" * 9000 + "{}"], ids=len
)
def test_short_and_long_files_are_read_exactly(encoding, word, form):
    assert decode(form.format(word).encode(encoding)) == form.format(word)


@given(st.text(CHARACTERS), st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]))
def test_any_unicode_is_read_exactly(text, encoding):
    assert decode(text.encode()) == text
    assert decode(f"\ufeff{text}".encode(encoding)) == text


@given(st.text(WINDOWS))
def test_any_windows_1252_is_read_exactly(text):
    assert decode(f"é {text}".encode("cp1252")) == f"é {text}"


@given(st.binary())
def test_no_comment_hides_a_setting(comment):
    assert decode(b"# " + comment + b"\r\ngpu1\r").endswith("\ngpu1\n")


@pytest.mark.parametrize(
    ("saved", "sent"),
    [
        (b"# caf\xe9\necho \xe2\x82\xac '\r'\n", b"# caf\xe9\necho \xe2\x82\xac '\r'\n"),
        ("echo é\r\n".encode("utf-8-sig"), "echo é\n".encode()),
        ("echo é\r\n".encode("utf-16"), "echo é\n".encode()),
        (b"a\rb\r", b"a\nb\n"),
    ],
)
def test_a_script_reaches_the_shell_as_its_bytes(saved, sent):
    Path("script").write_bytes(saved)
    line = shell.as_one_line(f"cat <<'END'\n{read_script(Path('script'))}END")
    launcher = shell.command_line(10, None, None)
    done = subprocess.run(launcher, shell=True, input=line, capture_output=True)
    assert done.stdout.partition(b"\n")[2] == sent
