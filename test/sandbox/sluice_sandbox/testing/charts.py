"""Helm charts made in a test."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import yaml

from ..kube import Object
from ..stack import Sandbox

Templates = Mapping[str, str | Object]


def write_chart(
    chart: Path, name: str, version: str, templates: Templates, values: Object | None = None
) -> Path:
    """Makes the folder `chart`, and returns it."""
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    metadata = {"apiVersion": "v2", "name": name, "version": version, "appVersion": version}
    (chart / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    (chart / "values.yaml").write_text(yaml.safe_dump(values or {}))
    for file, body in templates.items():
        text = body if isinstance(body, str) else yaml.safe_dump(body, width=10000)
        (chart / "templates" / file).write_text(textwrap.dedent(text))
    return chart


class Charts:
    """Pushes to a repository of the test's own. `url` is oci://HOST:PORT/REPOSITORY."""

    def __init__(self, sandbox: Sandbox, repository: str, directory: Path) -> None:
        self.url = f"oci://{sandbox.registry}/{repository}"
        self._sandbox = sandbox
        self._repository = repository
        self._directory = directory

    def write(
        self, name: str, version: str, templates: Templates, values: Object | None = None
    ) -> Path:
        """Returns a chart's folder. templates maps file names to text or to a manifest."""
        chart = self._directory / f"{name}-{version}" / name
        return write_chart(chart, name, version, templates, values)

    def push(
        self, name: str, version: str, templates: Templates, values: Object | None = None
    ) -> str:
        """Pushes what write() makes, and returns the chart's URL."""
        self.push_folder(self.write(name, version, templates, values), version)
        return f"{self.url}/{name}"

    def push_folder(self, chart: Path, version: str) -> None:
        self._sandbox.push_chart(chart, version, self._repository)
