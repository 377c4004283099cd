"""Pack a directory of code as `docker build` would, less what should not leave this machine."""

import io
import os
import posixpath
import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from provision.config.text import read_text
from provision.errors import BadInput

LIMIT = 1024**3
MOST_FILES = 200_000
# They come first, so that a line such as !.env in .dockerignore takes one back.
LEFT_OUT = ("**/.git", "**/.env", "**/.env.*", "**/.venv", "**/__pycache__", ".gpu-provision")
_LONGEST_PATTERN = 4096
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class _Rule:
    text: str
    pattern: re.Pattern[str]
    keeps: bool


def pack(folder: Path, ignore_file: Path | None = None) -> bytes:
    """A gzipped tar. Links stay links, and are not followed."""
    if not folder.is_dir():
        raise BadInput(f"--code needs a directory, and {folder} is not one")
    data = io.BytesIO()
    try:
        paths = _within_limits(folder, _rules(ignore_file or folder / ".dockerignore"))
        with tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as tar:
            for path in paths:
                tar.add(folder / path, path, recursive=False, filter=_clear_owner)
    except OSError as error:
        fix = "leave it out with a line in .dockerignore"
        raise BadInput(f"cannot read {error.filename}: {error.strerror}", fix=fix) from None
    return data.getvalue()


def _within_limits(folder: Path, rules: Sequence[_Rule]) -> list[str]:
    paths, size = [], 0
    for path in _walk(folder, "", rules):
        paths.append(path)
        size += (folder / path).lstat().st_size
        if size > LIMIT or len(paths) > MOST_FILES:
            raise BadInput(
                f"{folder} is past the limit of 1 GiB and {MOST_FILES} files, at {path}",
                fix="name data and checkpoints in its .dockerignore, and mount them instead",
            )
    return paths


def _walk(root: Path, prefix: str, rules: Sequence[_Rule]) -> Iterator[str]:
    for entry in sorted(os.scandir(root / prefix), key=lambda entry: entry.name):
        path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        last = next((rule for rule in reversed(rules) if rule.pattern.fullmatch(path)), None)
        is_kept = not last or last.keeps
        if is_kept and (is_folder or entry.is_symlink() or entry.is_file()):
            yield path
        # As in Docker, an ignored directory is entered only for an exception that may be in it.
        if is_folder and (is_kept or any(_may_keep_below(rule, path) for rule in rules)):
            yield from _walk(root, f"{path}/", rules)


def _may_keep_below(rule: _Rule, folder: str) -> bool:
    return rule.keeps and rule.text.startswith(f"{folder}/")


def _rules(file: Path) -> list[_Rule]:
    lines = read_text(file).split("\n") if file.exists() else []
    rules = []
    for line in (*LEFT_OUT, *(line.strip() for line in lines if not line.startswith("#"))):
        if len(line) > _LONGEST_PATTERN:
            raise BadInput(f"{file} has a line past the limit of {_LONGEST_PATTERN:,} characters")
        if text := line.removeprefix("!").strip():
            text = posixpath.normpath(text).lstrip("/")
            try:
                rules.append(_Rule(text, _compile(text), keeps=line.startswith("!")))
            except re.error:
                raise BadInput(f"{file} has a pattern that is not valid: {line[:80]}") from None
    return rules


def _compile(glob: str) -> re.Pattern[str]:
    """It matches a path, and all that is below it."""

    def translate(token: str) -> str:
        return token if token[0] == "[" else _WILDCARDS.get(token) or re.escape(token[-1])

    tokens = re.findall(r"\*\*/?|\[[^\]]+\]|\\.|.", re.sub(r"(\*\*/)+", "**/", glob))
    return re.compile(f"{''.join(map(translate, tokens))}(?:/.*)?", re.DOTALL)


def _clear_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
