"""Build a playbook from its layers. Later ones win: default, chosen, site file, flags."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_origin

import msgspec

from provision import shipped, toml
from provision.config.limits import parse_limited
from provision.config.playbook import Playbook
from provision.config.text import read_settings
from provision.config.validation import Table, checked, did_you_mean, fits, setting_types
from provision.errors import BadInput
from provision.redaction import is_plain

DEFAULT = "default"
SITE_FILE = "gpu-provision.toml"


def load_playbook(name_or_file: str = DEFAULT, assignments: Sequence[str] = ()) -> Playbook:
    files = dict.fromkeys([locate(DEFAULT), locate(name_or_file), *_site_file()])
    settings: Table = {}
    for layer in (*map(_from_file, files), *map(from_assignment, assignments)):
        settings |= layer
    return msgspec.convert(_nested(settings), Playbook)


def shipped_names() -> list[str]:
    return sorted(path.stem for path in shipped.PLAYBOOKS.glob("*.toml"))


def locate(name_or_file: str, as_typed: str = "") -> Path:
    if name_or_file in shipped_names():
        return shipped.PLAYBOOKS / f"{name_or_file}.toml"
    path = Path(os.path.expanduser(name_or_file))  # noqa: PTH111 (Path's raises on a bad ~user)
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises on an overlong name)
        names = shipped_names()
        raise BadInput(
            f"{name_or_file} is neither a file nor a shipped playbook"
            f" ({', '.join(names)}).{did_you_mean(as_typed or name_or_file, names)}"
        )
    return path


def _site_file() -> list[Path]:
    if chosen := os.environ.get("GPU_PROVISION_CONFIG"):
        return [Path(chosen)]
    return [Path(SITE_FILE)] if Path(SITE_FILE).exists() else []


def _from_file(path: Path) -> Table:
    is_ours = path == locate(DEFAULT)  # It is UTF-8, and every start reads it.
    text = path.read_text("utf-8") if is_ours else read_settings(path)
    try:
        settings = checked(parse_limited(toml.loads, text, path), str(path))
    except toml.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None
    if settings.get("network.ca_file"):
        settings["network.ca_file"] = str(path.parent / settings["network.ca_file"])
    return settings


def from_assignment(assignment: str, source: str = "--set") -> Table:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        given = f", not {assignment!r}" if is_plain(assignment) else ""
        raise BadInput(f"{source} takes key=value{given}")
    # The shell has eaten any quotes, so take the first reading that fits the key.
    readings: list[object] = [text]
    with suppress(toml.TOMLDecodeError):
        readings.insert(0, parse_limited(toml.loads, f"value = {text}", source)["value"])
    if get_origin(setting_types().get(key)) is tuple:
        readings.append([item.strip() for item in text.strip("[]").split(",") if item])
    value = next((reading for reading in readings if fits(key, reading)), readings[0])
    return checked({key: value}, source)


def _nested(settings: Table) -> Table:
    document: Table = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return document
