"""Put what was seen in order: proofs before guesses, and causes before their consequences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from provision.catalog.causes import Cause, Symptom, cause
from provision.diagnosis.scanner import Match

MOST_GUESSES = 3


@dataclass(frozen=True)
class Finding:
    cause: Cause
    evidence: str
    line: int = 1
    certain: bool = True  # Otherwise the evidence has other causes too.
    tell_apart: str | None = None  # A command, when the catalog knows those other causes.


def rank(matches: Sequence[Match]) -> list[Finding]:
    proven = {
        each.of.id: Finding(each.of, each.evidence.text, each.evidence.line)
        for each in matches
        if isinstance(each.of, Cause)
    }
    guesses = [
        list(_guesses(each.of, each, proven)) for each in matches if isinstance(each.of, Symptom)
    ]
    leading = dict(proven)
    for finding in (rivals[0] for rivals in guesses if rivals):
        leading.setdefault(finding.cause.id, finding)
    findings = _roots_first(list(leading.values()))

    # Every fault in a log is named, but second guesses only while the answer is short.
    for finding in (finding for rivals in guesses for finding in rivals[1:]):
        if len(findings) < MOST_GUESSES and all(finding.cause != f.cause for f in findings):
            findings.append(finding)
    return findings


def _guesses(symptom: Symptom, seen: Match, proven: dict[str, Finding]) -> Iterator[Finding]:
    first, text, line = cause(symptom.causes[0]), seen.evidence.text, seen.evidence.line
    if proven.keys().isdisjoint((*symptom.causes, *symptom.explained_by, *first.follows)):
        for name in symptom.causes:
            yield Finding(cause(name), text, line, False, symptom.tell_apart or None)
    elif symptom.first_stands:
        yield Finding(first, text, line)


def _roots_first(findings: Sequence[Finding]) -> list[Finding]:
    ordered: dict[str, Finding] = {}

    def place(finding: Finding) -> None:
        for root in findings:
            if root.cause.id in finding.cause.follows and root.cause.id not in ordered:
                place(root)
        ordered.setdefault(finding.cause.id, finding)

    for finding in findings:
        place(finding)
    return list(ordered.values())
