"""Find the first sign of each cause and symptom in a stream."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from ahocorasick import Automaton

from provision.catalog.causes import Cause, Symptom, all_causes, all_symptoms
from provision.diagnosis.blocks import MARGIN, Block, blocks
from provision.diagnosis.cleaning import plain, readings
from provision.diagnosis.evidence import Excerpt, quote
from provision.diagnosis.phrases import Variant, squeeze, variants


@dataclass(frozen=True)
class Match:
    of: Cause | Symptom
    evidence: Excerpt


@dataclass(frozen=True, eq=False)
class _Target:
    of: Cause | Symptom


@dataclass(frozen=True, order=True)
class _Candidate:
    place: int  # In the catalog, which settles ties.
    target: _Target
    variant: Variant


def scan(chunks: Iterable[bytes]) -> list[Match]:
    """In the order of their lines. What has been seen once is not looked for again."""
    found: dict[_Target, Excerpt] = {}
    for block in blocks(chunks):
        text = plain(block.data)
        for reading in readings(text):
            found.update(_search(block, text, reading, set(found)))
    matches = (Match(target.of, evidence) for target, evidence in found.items())
    return sorted(matches, key=lambda match: match.evidence.line)


def _search(
    block: Block, text: bytes, reading: bytes, seen: set[_Target]
) -> Iterator[tuple[_Target, Excerpt]]:
    squeezed = squeeze(reading)
    start = 0 if block.is_first else len(squeeze(reading[:MARGIN]))
    end = len(squeezed) - (0 if block.is_last else len(squeeze(reading[-MARGIN:])))
    literals = {literal for _, literal in _automaton().iter(squeezed.decode())}
    candidates = sorted(
        candidate
        for literal in literals
        for candidate in _by_longest_literal()[literal]
        if candidate.target not in seen
    )
    is_present = cache(squeezed.__contains__)  # Many variants share their shorter literals.
    for target, group in itertools.groupby(candidates, key=lambda candidate: candidate.target):
        matches = [
            (match, variant)
            for variant in (candidate.variant for candidate in group)
            if all(map(is_present, variant.literals))
            and (match := variant.search(squeezed, start))
            and match.end() <= end
        ]
        if matches:
            evidence = quote(text, reading, *min(matches, key=lambda pair: pair[0].end()))
            yield target, replace(evidence, line=block.first_line + evidence.line)


@cache
def _by_longest_literal() -> dict[bytes, list[_Candidate]]:
    known: list[Cause | Symptom] = [*all_causes(), *all_symptoms()]
    pairs = (
        (target, variant)
        for target in map(_Target, known)
        for sign in target.of.signs
        for variant in variants(sign)
    )
    index: dict[bytes, list[_Candidate]] = {}
    for place, (target, variant) in enumerate(pairs):
        index.setdefault(variant.literals[0], []).append(_Candidate(place, target, variant))
    return index


@cache
def _automaton() -> Automaton:
    """It finds all of the literals in one pass."""
    automaton = Automaton()
    for literal in _by_longest_literal():
        automaton.add_word(literal.decode(), literal)
    automaton.make_automaton()
    return automaton
