"""A job's variables, from flags and files. No error repeats a value, which may be a secret."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from provision.config.text import read_text
from provision.errors import BadInput
from provision.redaction import conceal, is_plain

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_SOUNDS_SECRET = re.compile(r"(?i)key|token|secret|passw|credential")
_LONGEST = 60_000  # Docker reads no line of more than 64 KiB.


def read_variables(flags: Sequence[str], files: Sequence[str]) -> dict[str, str]:
    """Flags win over files, and later ones over earlier."""
    variables = dict(pair for file in files for pair in _from_file(Path(file).expanduser()))
    variables |= dict(_pair(flag, "--env", is_plain(flag)) for flag in flags)
    for name, value in variables.items():
        if re.search("[\r\n\0\ud800-\udfff]", value) or len(value.encode()) > _LONGEST:
            raise BadInput(
                f"the value of {name} is not one line of text, of up to {_LONGEST} bytes",
                fix="give it to the job as a file",
            )
        if _SOUNDS_SECRET.search(name):
            conceal(value)
    return variables


def _from_file(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            text = re.sub(rf"^(?:export\s+)?({_NAME})\s*(=?)", r"\1\2", line.strip(), count=1)
            # A line with no = may be the rest of a secret that was wrapped.
            name, value = _pair(text, f"line {number} of {path}", may_repeat=False)
            yield name, _unquoted(value) if "=" in text else value


def _unquoted(value: str) -> str:
    if quoted := re.fullmatch(r"""\s*(["'])(.*?)\1\s*(?:#.*)?""", value):
        return quoted[2]
    return re.sub(r"\s+#.*", "", value).strip()


def _pair(text: str, origin: str, may_repeat: bool) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(_NAME, name):
        raise BadInput(f"{origin} needs NAME=VALUE, with a name of letters, digits and _")
    if not equals and name not in os.environ:
        if may_repeat:
            problem = f"{origin} names {name}, which is not set here"
            raise BadInput(problem, fix=f"export {name}=VALUE")
        problem = f"{origin} has no =, and names no variable that is set here"
        raise BadInput(problem, fix="write NAME=VALUE on one line, or export that variable")
    return name, value if equals else os.environ[name]
