"""The report as one web page, with no script and nothing to fetch."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path

from provision.redaction import sanitize
from provision.report.model import HostReport, Report, depth

FORMAT = 1


def render(report: Report) -> str:
    import jinja2  # Most runs write no page.

    # Escaping comes after this, so that text from a host loses its control codes and its markup.
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: sanitize(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        format=FORMAT,
        report=report,
        hosts=sorted(report.hosts, key=lambda host: not host.state.exit_code),
        layers=_layers(report.hosts),
        when=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )


def _layers(hosts: Sequence[HostReport]) -> dict[str, list[str]]:
    """The grid's columns. Each host lists its own checks in another order."""
    ids = sorted({c.id for host in hosts for c in host.checks}, key=lambda id_: (depth(id_), id_))
    return {name: list(each) for name, each in groupby(ids, lambda id_: id_.partition(".")[0])}
