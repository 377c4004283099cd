"""Find the directories that a wheel holds inside the package, and a checkout beside it."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_HOME = _PACKAGE if (_PACKAGE / "playbooks").is_dir() else _PACKAGE.parent

PLAYBOOKS = _HOME / "playbooks"
CHECKS = _HOME / "checks"
