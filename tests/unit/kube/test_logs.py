from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from provision.training.kube.logs import PodLog, new_lines

TEXTS = [b"one\n", b"\n", b"\xff 2026 \r50%\r\n", b"no newline"]
STAMPS = [b"2026-01-31T12:00:00.00000000%dZ" % n for n in range(len(TEXTS))]
LOG = b"".join(stamp + b" " + text for stamp, text in zip(STAMPS, TEXTS, strict=True))


@given(st.integers(1, len(LOG)), st.integers(0, len(TEXTS)))
def test_a_log_resumes_with_no_line_lost_or_repeated(size, seen):
    pieces = (LOG[start : start + size] for start in range(0, len(LOG), size))
    assert [text for _, text in new_lines(pieces, [b"", *STAMPS][seen])] == TEXTS[seen:]


def test_a_line_without_end_is_passed_on_whole():
    bar = b"2026 steps\r" * 10_000
    found = list(new_lines([STAMPS[0] + b" ", *[bar] * 30], b""))
    assert len(found) > 1 and b"".join(text for _, text in found) == bar * 30


def test_the_kubelets_complaint_is_one_warning_and_no_part_of_the_log():
    error_tail = "unable to retrieve container logs for containerd://0350"
    cluster = SimpleNamespace(log=lambda *_: [STAMPS[0] + b" one\n", error_tail.encode()])
    written, said = [], []
    log = PodLog(cluster, SimpleNamespace(name="pair-0"), written.append, said.append, None)
    log.read()
    log.read()
    assert written == [b"one\n"]
    assert said == [f"warning: the log of pair-0 may be cut short: {error_tail}"]
