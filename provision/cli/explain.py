"""`explain`: the causes of the error text on standard input, with no host."""

import itertools
import sys
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

from provision.cli.command import Invocation
from provision.cli.options.hosts import ExplainOptions
from provision.diagnosis import Finding, diagnose_stream
from provision.errors import BadInput
from provision.report import json

_WIDTH = 80
_CHUNK = 64 * 1024
_NONE = """No known cause was found, which does not prove that all is well. Check a host:
    {binary} verify --host HOST"""


def run(options: ExplainOptions, invocation: Invocation) -> int:
    findings = diagnose_stream(_standard_input(invocation.binary))
    if options.json:
        print(json.dump({"causes": [_record(finding) for finding in findings]}))
    else:
        print("\n".join(_lines(findings)) or _NONE.format(binary=invocation.binary))
    return 0


def _standard_input(binary: str) -> Iterator[bytes]:
    how = f"{binary} explain < FILE, or: COMMAND 2>&1 | {binary} explain"
    if sys.stdin.isatty():
        raise BadInput("it reads the error text from standard input", fix=how)
    chunks = iter(partial(sys.stdin.buffer.read, _CHUNK), b"")
    if not (first := next(chunks, b"")):
        raise BadInput("standard input is empty", fix=how)
    return itertools.chain([first], chunks)


def _record(finding: Finding) -> dict[str, object]:
    cause = finding.cause
    return {
        "id": cause.id,
        "area": cause.area,
        "summary": cause.summary,
        "evidence": finding.evidence,
        "line": finding.line,
        "certain": finding.certain,
        "tell_apart": finding.tell_apart,
        "confirm": cause.confirm,
        "fix": cause.fix,
    }


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    """A command has a line to itself and is never wrapped, so that it can be pasted."""
    quoted = set()
    for number, finding in enumerate(findings, 1):
        cause = finding.cause
        if number > 1:
            yield ""
        yield f"{number}. {cause.id}{'' if finding.certain else ' (possible)'}"
        yield _wrapped(cause.summary)
        if (finding.line, finding.evidence) not in quoted:
            quoted.add((finding.line, finding.evidence))
            yield _wrapped(f"Line {finding.line}: {finding.evidence}")
        yield f"   Confirm:\n     {cause.confirm}"
        yield _wrapped(f"Fix: {cause.advice}{':' if cause.command else '.'}")
        if cause.command:
            yield f"     {cause.command}"
    for command in dict.fromkeys(filter(None, (finding.tell_apart for finding in findings))):
        yield f"\nThe text has more than one possible cause. To tell them apart:\n     {command}"


def _wrapped(text: str) -> str:
    indent = " " * 3
    return textwrap.fill(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
