"""Put versions in order, however Docker, a kernel or an image's label spells them."""

import re

from packaging.version import Version


def parse_version(text: str, parts: int | None = None) -> Version:
    """From its numbers alone, or the first few. A text with none is version 0."""
    return Version(".".join(re.findall(r"\d{1,18}", text)[:parts]) or "0")
