"""The lines that training programs print. Each may follow a prefix, such as a time or a rank."""

import math
import re
from dataclasses import dataclass

from provision.errors import BadInput

PYTORCH = "pytorch"
RESNET = "resnet"
TF_CNN = "tf_cnn_benchmarks"
SEC_PER_BATCH = "sec/batch"
COMMAND = "command"
FASTEST = 1e15

_START = r"(?<![\w.])(?<!\d:)"  # Not the end of a longer number, or of a time.
_STEP = r"(?P<step>\d{1,12})"
_RATE = r"(?P<rate>\d{1,12}\.\d+)"  # With its decimals, so not cut short by a crash.
_LOSS = r"\s+-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf)"
# TensorFlow 1 has two losses under one heading, and its forerunner had one.
_ROW = rf"{_START}{_STEP}\s+\d+(?:\.\d+)?\s+{_RATE}(?:{_LOSS}){{1,2}}"
_ROW_END = r'\s*(?:$|")'

_FIGURES = [
    (program, re.compile(pattern))
    for program, pattern in (
        (PYTORCH, rf"bench: step {_STEP} images/sec {_RATE} loss"),
        (RESNET, rf"global_step: {_STEP},? images_per_sec: {_RATE}"),
        (RESNET, rf"{_ROW}\s+\d+\.\d{{5}}{_ROW_END}"),  # Telling enough without its heading.
        (TF_CNN, rf"{_START}{_STEP}\s+images/sec: {_RATE}"),
    )
]
_FIGURES_UNDER_HEADING = [*_FIGURES, (RESNET, re.compile(_ROW + _LOSS + _ROW_END))]
_SECONDS = re.compile(
    rf"(?:{_START}{_RATE} (?:examples|images)/sec[;,]?\s+)?"
    rf"{_START}(?P<seconds>\d{{1,9}}\.\d{{1,9}})\s*sec/batch"
)
_NAMED_STEP = re.compile(rf"(?i)step[ :=]+{_STEP}")
_TOTAL = re.compile(rf"total images/sec: {_RATE}")
_SETTINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<heading>Step)\s+(?:Epoch\s+)?Img/sec",
        r"bench: (?:(?P<framework>PyTorch \S+)|libraries (?P<libraries>[\w., ]+)"
        r"|model (?P<model>\w+)|precision (?P<precision>\w+)|steps (?P<steps>\d{1,12})"
        r"|batch_size (?P<batch_size>\d{1,9})|image_size (?P<image_size>\d{1,9}))",
        r"(?:\bTF|TensorFlow:|TensorFlow Version)\s+(?P<tensorflow>\d+\.\d[\w.+-]*)",
        r"  --(?:layers[ =](?P<layers>\d+)|batch_size[ =](?P<batch_size>\d{1,9})"
        r"|precision[ =](?P<precision>\w+))\s*$",
        r"\bModel: {2,}(?P<model>\w+)\s*$",
        rf"{_START}(?P<batch_size>\d{{1,9}})(?:\.0)? per device",
        r"Dataset: .*\((?P<data>synthetic)\)",
    )
]
_CRASHES = (
    *("Traceback (most recent call last)", "Error: ", "KeyboardInterrupt", "out of memory"),
    *("Killed", "Terminated", "Aborted", "Segmentation fault", "Bus error"),
)
# Most lines of a log are none of these, which is told here in a fraction of the time.
_MAY_BE_ROW = re.compile(r"\.\d+\s+[-\dni]")
_WORDS = ("sec", "bench: ", "TF", "TensorFlow", "  --", "Model:", "per device", "Dataset:")
_MAY_MATTER = re.compile("|".join(map(re.escape, _WORDS + _CRASHES)))


@dataclass(frozen=True)
class Printed:
    program: str
    step: int | None
    rate: float


@dataclass(frozen=True)
class Total:
    rate: float


@dataclass(frozen=True)
class PrintedSetting:
    name: str
    value: str


@dataclass(frozen=True)
class Crash:
    line: str


@dataclass(frozen=True)
class Reader:
    pattern: re.Pattern[str] | None = None  # The user's, in place of the known figures.
    batch_size: int | None = None  # For a line that has only sec/batch.

    def read(
        self, line: str, under_heading: bool
    ) -> Printed | Total | PrintedSetting | Crash | None:
        if self.pattern and (found := self.pattern.search(line)):
            return _by_pattern(found)
        if not (_MAY_MATTER.search(line) or _MAY_BE_ROW.search(line)):
            return None
        if not self.pattern and (figure := self._known(line, under_heading)):
            return figure
        for pattern in _SETTINGS:
            if (found := pattern.search(line)) and found.lastgroup:
                return PrintedSetting(found.lastgroup, found[found.lastgroup].strip())
        return Crash(line.strip()) if any(words in line for words in _CRASHES) else None

    def _known(self, line: str, under_heading: bool) -> Printed | Total | None:
        if found := _TOTAL.search(line):
            return Total(float(found["rate"]))
        for program, pattern in _FIGURES_UNDER_HEADING if under_heading else _FIGURES:
            if found := pattern.search(line):
                return Printed(program, int(found["step"]), float(found["rate"]))
        if "sec/batch" in line and (found := _SECONDS.search(line)):
            step = _NAMED_STEP.search(line)
            return Printed(SEC_PER_BATCH, int(step["step"]) if step else None, self._rate(found))
        return None

    def _rate(self, found: re.Match[str]) -> float:
        if found["rate"]:  # 0.009 sec/batch has one digit, so the rate beside it is better.
            return float(found["rate"])
        if not self.batch_size:
            raise BadInput("the log gives only seconds for a batch", fix="add --batch-size N")
        seconds = float(found["seconds"])
        return self.batch_size / seconds if seconds else 0


def checked_pattern(text: str) -> re.Pattern[str]:
    example = r"as in --pattern '([\d.]+) samples/s'"
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"--pattern is not a regular expression: {error}", fix=example) from None
    if "rate" not in pattern.groupindex and (pattern.groups != 1 or "step" in pattern.groupindex):
        raise BadInput("--pattern needs one group for the rate, or one named rate", fix=example)
    return pattern


def _by_pattern(found: re.Match[str]) -> Printed:
    named = found.groupdict()
    rate, step = named["rate"] if "rate" in named else found[1], named.get("step")
    return Printed(COMMAND, int(_number(step)) if step else None, _number(rate or ""))


def _number(text: str) -> float:
    digits = text.strip().rstrip(".,")
    has_thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits)
    try:
        number = float(digits.replace(",", "" if has_thousands else "."))
    except ValueError:
        number = math.nan
    if not (number == 0 or 1 / FASTEST < number < FASTEST):
        raise BadInput(f"--pattern took {text[:40]!r} for a figure, and it is not one")
    return number
