"""Find the runs in a log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median, quantiles

from provision.diagnosis.cleaning import plain
from provision.training.bench.formats import TF_CNN, Crash, Printed, PrintedSetting, Reader, Total
from provision.training.bench.results import BenchRun, Rates, Workload
from provision.training.bench.steady import ENOUGH_FIGURES, Figure, Steady, find_steady

_LONGEST_LINE = 2000
_ROUNDING = 0.05  # tf_cnn_benchmarks prints one decimal.
_NOTABLE = 0.05


@dataclass
class _Draft:
    program: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    printed: dict[int, list[float]] = field(default_factory=dict)  # Each rank may print a step.
    totals: list[float] = field(default_factory=list)
    crash: str | None = None

    @property
    def last_step(self) -> int:
        return next(reversed(self.printed), -1)

    @property
    def ranks(self) -> int:
        return len(next(iter(self.printed.values()), [0]))

    def is_ended_by(self, line: Printed | Total | PrintedSetting | Crash) -> bool:
        match line:
            case Printed(program, step):
                if step == self.last_step and len(self.totals) < self.ranks:
                    return False
                goes_back = step is not None and step < self.last_step
                return bool(self.totals) or goes_back or self.program not in ("", program)
            case Total():
                return self.program not in ("", TF_CNN) or len(self.totals) >= self.ranks
            case PrintedSetting():  # One rank's heading may follow another's first step.
                return bool(self.totals or self.crash) or len(self.printed) > 1
        return False

    def add(self, line: Printed | Total | PrintedSetting | Crash) -> None:
        match line:
            case Printed(program, step, rate):
                step = max(0, self.last_step) + 1 if step is None else step
                self.printed.setdefault(step, []).append(rate)
                self.program, self.crash = program, None
            case Total(rate):
                self.totals.append(rate)
                self.program, self.crash = TF_CNN, None
            case PrintedSetting(name, value):
                self.settings[name] = value
            case Crash(text) if not self.totals:
                self.crash = text


def lines_of(log: str) -> list[str]:
    return plain(log.replace("\N{NO-BREAK SPACE}", " ").encode()).decode().splitlines()


def find_runs(log: str, reader: Reader) -> list[BenchRun]:
    """Empty when there is no figure above zero."""
    drafts = [_Draft()]
    under_heading = False
    for text in lines_of(log):
        if line := reader.read(text[-_LONGEST_LINE:], under_heading):
            under_heading |= isinstance(line, PrintedSetting) and line.name == "heading"
            if drafts[-1].is_ended_by(line):
                drafts.append(_Draft())
            drafts[-1].add(line)
    return [
        _run(each) for each in drafts if any(each.totals) or any(map(any, each.printed.values()))
    ]


def _run(draft: _Draft) -> BenchRun:
    figures = [Figure(step, fmean(rates)) for step, rates in draft.printed.items()]
    total = max(draft.totals, default=0)
    if not any(figure.rate for figure in figures):
        return _described(draft, Rates(total, total), [], frozenset(), [])
    if total and figures[-1].rate:  # Under Horovod a step's figure is one worker's share.
        workers = max(1, round(total / figures[-1].rate))
        figures = [Figure(each.step, each.rate * workers) for each in figures]
    mean = fmean(figure.rate for figure in figures)
    if draft.program == TF_CNN:
        figures = list(_from_running_means(figures)) or figures
    steady, notes = find_steady(figures), list(_decline(figures))
    if total:  # It has left out its own warm-up, and people know a run by this figure.
        return _described(draft, Rates(total, mean, steady.spread), figures, frozenset(), notes)
    notes += _remarks(figures, steady)
    return _described(
        draft, Rates(steady.rate, mean, steady.spread), figures, steady.left_out, notes
    )


def _from_running_means(means: Sequence[Figure]) -> Iterator[Figure]:
    """tf_cnn_benchmarks prints the mean of all steps so far, which hides a change of pace."""
    done, spent = 0, 0.0
    for mean in filter(lambda each: each.rate, means):
        steps, time = mean.step - done, mean.step / mean.rate - spent
        # Late in a run, the difference of two rounded means is mostly rounding.
        is_exact = 2 * _ROUNDING / mean.rate * mean.step <= 0.01 * steps
        if time > 0 and (is_exact or steps >= mean.step / 4):
            yield Figure(mean.step, steps / time)
            done, spent = mean.step, spent + time


def _remarks(figures: Sequence[Figure], steady: Steady) -> Iterator[str]:
    counted = len(figures) - len(steady.left_out)
    if counted < ENOUGH_FIGURES:
        yield f"the steady rate rests on {counted} of {len(figures)} figures, so it is uncertain"
    if steady.outliers:
        more = ", ..." if len(steady.outliers) > 8 else ""
        steps = ", ".join(map(str, steady.outliers[:8])) + more
        yield f"left out as far from the rest: step {steps}"


def _decline(figures: Sequence[Figure]) -> Iterator[str]:
    rates = [figure.rate for figure in figures[1:-1]]
    if (third := len(rates) // 3) >= ENOUGH_FIGURES:
        first, last = rates[:third], rates[-third:]
        early, late = median(first), median(last)
        if late < early * (1 - _NOTABLE) and quantiles(last)[-1] < quantiles(first)[0]:
            yield f"the rate fell from {early:.1f} to {late:.1f}, as it does when a GPU is hot"


def _described(
    draft: _Draft,
    rates: Rates,
    figures: Sequence[Figure],
    left_out: frozenset[int],
    notes: list[str],
) -> BenchRun:
    said = draft.settings
    lacks_total = draft.program == TF_CNN and not draft.totals
    is_cut = lacks_total or draft.last_step < int(said.get("steps", -1))
    if draft.crash or is_cut:
        why = (draft.crash or "the log stops")[:300]
        notes.insert(0, f"it may have ended early, after step {draft.last_step}: {why}")
    if lacks_total and draft.ranks > 1:
        notes.append(f"{draft.ranks} workers printed figures, and these are the rates of one")
    tensorflow = f"TensorFlow {said['tensorflow']}" if "tensorflow" in said else None
    framework = [said.get("framework", tensorflow), said.get("libraries")]
    return BenchRun(
        images_per_second=Rates(
            _rounded(rates.steady), _rounded(rates.mean), rates.spread and _rounded(rates.spread)
        ),
        workload=Workload(
            draft.program,
            model=f"resnet{said['layers']}" if "layers" in said else said.get("model"),
            batch_size=int(said["batch_size"]) if "batch_size" in said else None,
            precision=said.get("precision"),
            image_size=int(said["image_size"]) if "image_size" in said else None,
            data=said.get("data"),
        ),
        framework=", ".join(filter(None, framework)) or None,
        complete=not (draft.crash or is_cut),
        figures=tuple(Figure(each.step, _rounded(each.rate)) for each in figures),
        left_out=tuple(sorted(left_out)),
        notes=tuple(notes),
    )


def _rounded(rate: float) -> float:
    return float(f"{rate:.8g}")
