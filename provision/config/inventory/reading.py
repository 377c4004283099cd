"""Tell an inventory's format, and read it."""

import re
from itertools import takewhile
from pathlib import Path

from provision.config.inventory import ansible_ini, host_list, own_toml, vars_folders
from provision.config.inventory.inheritance import entries
from provision.config.inventory.origin import Origin, meaningful_lines
from provision.config.inventory.tree import ALL, UNGROUPED, Inventory, Tree
from provision.config.text import read_settings

_YAML_START = re.compile(r"---|%YAML|\{|- |[^\s=\[#]+(?<!:)\s*:(\s|$)")
_TOML_FORMAT = re.compile(r"[\"']?format[\"']?\s*=")


def load_inventory(path: Path) -> Inventory:
    origin = Origin(path)
    text = read_settings(path)
    _require_static(text, origin)
    tree = _read(text, path)
    for name in (ALL, UNGROUPED):
        tree.add_group(name, origin)
    if tree.is_ansible:
        vars_folders.read(tree, path.parent)
    found = tuple(entries(tree, path.parent))
    if not found:
        raise origin.error("\n".join(["this inventory has no hosts", *tree.notes.values()]))
    return Inventory(found, tuple(tree.notes.values()))


def _require_static(text: str, origin: Origin) -> None:
    # The mode says little: every file on a Windows share is executable.
    if re.match(r"#! ?/|\x7fELF", text):
        raise origin.error(
            "this is a program, and an inventory is never run",
            fix="save its hosts with: ansible-inventory -i FILE --list --yaml > hosts.yml",
        )
    if text.startswith(vars_folders.VAULT):
        raise origin.error(
            "this is encrypted with Ansible Vault",
            fix="pass it as: --inventory <(ansible-vault view FILE)",
        )
    if "\0" in text:
        raise origin.error("this is not a text file", fix="save it as UTF-8 text")


def _read(text: str, path: Path) -> Tree:
    suffix = path.suffix.lower()
    lines = [line for line, _ in meaningful_lines(text, path)]
    if suffix in (".yml", ".yaml", ".json") or (lines and _YAML_START.match(lines[0])):
        from provision.config.inventory import ansible_yaml  # PyYAML is slow to import.

        return ansible_yaml.read(text, path)
    before_sections = takewhile(lambda line: not ansible_ini.SECTION.fullmatch(line), lines)
    if suffix == ".toml" or any(map(_TOML_FORMAT.match, before_sections)):
        return own_toml.read(text, path)
    has_variables = any((path.parent / name).is_dir() for name in ("group_vars", "host_vars"))
    if suffix == ".ini" or has_variables or any(map(_is_ini, lines)):
        return ansible_ini.read(text, path)
    return host_list.read(text, path)


def _is_ini(line: str) -> bool:
    return bool(ansible_ini.SECTION.fullmatch(line)) or "=" in re.split(r"[#;]", line)[0]
