import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provision.config.text import decode
from provision.errors import BadInput
from provision.training.bench.formats import Reader, checked_pattern
from provision.training.bench.logs import find_runs
from provision.training.bench.results import Workload
from tests.unit.bench.printed import PUBLISHED, cifar, resnet_tf1, resnet_tf2, tf_cnn

LOGS = {
    "tf1": resnet_tf1(),
    "tf2": resnet_tf2([90, 800, 802, 798, 800]),
    "tf_cnn": tf_cnn([126.34] * 100),
    "cifar": cifar([41000, 4500, 14000, 14100, 13900, 14000]),
}


def runs(text, **reading):
    return find_runs(decode(text) if isinstance(text, bytes) else text, Reader(**reading))


def steady(text, **reading):
    return [round(run.images_per_second.steady, 1) for run in runs(text, **reading)]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


WAYS_TO_SAVE = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: b"caf\xe9\n" + text.encode(),
    "no last newline": str.rstrip,
    "colours": each_line(lambda line: f"\x1b[1;32m{line}\x1b[0m"),
    "docker logs -t": each_line(lambda line: f"2024-03-01T10:00:01.123456789Z {line}"),
    "ts": each_line(lambda line: f"Mar 01 10:00:01 {line}"),
    "ts %.s": each_line(lambda line: f"1709287201.123456 {line}"),
    "mpirun": each_line(lambda line: f"[1,0]<stdout>:{line}"),
    "srun": each_line(lambda line: f"0: {line}"),
    "compose": each_line(lambda line: f"train_1  | {line}"),
    "json-file": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stdout"})),
    "twice": each_line(lambda line: f"INFO:tensorflow:{line}\nI0919 00:55:37.1 14 x.py:5] {line}"),
    "web page": lambda text: text.replace("\t", "    ").replace("  ", "\xa0\xa0"),
}


def test_the_published_log():
    (run,) = runs(resnet_tf1())
    assert run.images_per_second.mean == pytest.approx(238.02)
    assert run.images_per_second.steady == pytest.approx(292.6, abs=0.01)
    assert run.images_per_second.spread == pytest.approx(0.73, abs=0.01)
    assert run.left_out == (1, 10, 90)
    assert (run.workload, run.framework) == (
        Workload("resnet", "resnet50", 64, "fp16"),
        "TensorFlow 1.13.1",
    )


@pytest.mark.parametrize(("name", "rate"), [("tf2", 800), ("tf_cnn", 126.3), ("cifar", 13999.6)])
def test_each_program(name, rate):
    assert steady(LOGS[name]) == [rate]


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_how_a_log_was_saved_changes_nothing(way):
    for log in LOGS.values():
        (plain,), (saved,) = runs(log), runs(WAYS_TO_SAVE[way](log))
        assert saved == plain


@pytest.mark.parametrize("prefix", ["", "10:00:01 "])
def test_the_older_resnet_has_one_loss(prefix):
    rows = (f"{prefix}{10 * n:6d} {1:5d} {200:7.1f} {7.1:7.3f} {0.1:7.5f}\n" for n in (1, 2, 3))
    assert steady("".join(rows)) == [200]


def test_rows_are_known_without_their_heading_and_other_tables_are_not():
    assert steady("\n".join(resnet_tf1().splitlines()[-8:])) == [292.6]
    assert runs("1 2.0 3.0 4.0 5.0\n2 2.0 3.0 4.0 5.0\n") == []


def test_a_loss_that_is_not_a_number_hides_no_row():
    assert steady(resnet_tf1().replace(" 7.978", "   nan")) == [292.6]


def test_several_runs_in_one_file_stay_apart():
    log = resnet_tf1([5, 150, 150, 150], "fp32") + "".join(text * 2 for text in LOGS.values())
    assert steady(log) == [150, 292.6, 292.6, 800, 800, 126.3, 126.3, 13999.6, 13999.6]
    assert [run.workload.precision for run in runs(log)[:2]] == ["fp32", "fp16"]
    assert steady("total images/sec: 126.34\ntotal images/sec: 130.00\n") == [126.3, 130]


def test_running_means_are_turned_back_into_rates():
    (run,) = runs(tf_cnn([400] * 50 + [200] * 50))
    assert [round(figure.rate, -1) for figure in run.figures] == [400] * 6 + [200] * 5
    assert run.images_per_second.steady == 266.67


def test_rounding_in_a_long_run_is_not_taken_for_spread():
    (run,) = runs(tf_cnn([126.2 + step / 50_000 for step in range(20_000)]))
    assert run.images_per_second.spread < 1


@pytest.mark.parametrize("hot_from", [6, 13])
def test_a_rate_that_falls_is_remarked_on(hot_from):
    (run,) = runs(resnet_tf1([10] + [300] * hot_from + [240] * (20 - hot_from)))
    assert run.notes == ("the rate fell from 300.0 to 240.0, as it does when a GPU is hot",)
    assert runs(resnet_tf1([10] + [300, 280] * 10))[0].notes == ()


def test_horovods_workers_are_one_run():
    (run,) = runs(tf_cnn([100] * 40, workers=4))
    assert (run.images_per_second.steady, run.images_per_second.mean) == (400, 400)


def test_a_crash_keeps_its_figures_and_is_marked():
    crash = "Traceback (most recent call last):\nResourceExhaustedError: OOM when allocating\n"
    crashed, whole = runs(resnet_tf1(PUBLISHED[:6]) + crash + resnet_tf1())
    assert (crashed.complete, whole.complete) == (False, True)
    assert crashed.images_per_second.steady == pytest.approx(292.8, abs=0.1)
    assert "after step 50: ResourceExhaustedError" in crashed.notes[0]


def test_an_error_that_the_run_outlived_is_no_crash():
    log = resnet_tf1().replace("    30 ", "OSError: retrying\n    30 ")
    assert [run.complete for run in runs("ImportError: no DALI\n" + log)] == [True]


def test_a_log_that_stops_short_is_marked_and_half_a_number_is_not_read():
    assert not runs(LOGS["tf_cnn"].partition("60\t")[0])[0].complete
    (run,) = runs(LOGS["tf2"].partition("798")[0] + "79")
    assert [figure.rate for figure in run.figures] == [90, 800, 802]


def test_seconds_alone_need_the_batch_size():
    log = "step 10: 0.500 sec/batch\nstep 20: 0.500 sec/batch\n"
    assert steady(log, batch_size=128) == [256]
    with pytest.raises(BadInput, match="only seconds"):
        runs(log)


@pytest.mark.parametrize(
    ("figure", "rate"), [("1,234.5", 1234.5), ("12,5", 12.5), ("1e3", 1000), ("40.", 40)]
)
def test_a_pattern_reads_numbers_as_they_are_printed(figure, rate):
    assert steady(f"at {figure} tok/s\n" * 3, pattern=checked_pattern(r"at (\S+) tok/s")) == [rate]


@pytest.mark.parametrize("figure", ["fast", "nan", "inf", "-3", "1e300"])
def test_a_pattern_that_finds_no_rate_is_refused(figure):
    with pytest.raises(BadInput, match="it is not one"):
        runs(f"at {figure}", pattern=checked_pattern(r"at (\S+)"))


@given(st.lists(st.sampled_from([*"".join(LOGS.values()).splitlines(), "Killed"]), max_size=30))
def test_lines_in_any_order_never_give_a_rate_of_zero(lines):
    log = "\n".join(lines).replace("126.3 ", "0.0 ").replace(" 10.0 ", " 0.0 ")
    assert all(run.images_per_second.steady > 0 for run in runs(log))
