"""The charts in a folder."""

import re
import tarfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from sluice_sandbox import SandboxError, run


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    path: Path


@dataclass(frozen=True)
class Chart:
    """`versions` holds the one to install and, if there is another, the one to upgrade to."""

    name: str
    versions: list[Package]
    values: Path | None


def find_charts(folder: Path, scratch: Path) -> list[Chart]:
    """Returns the charts by name. Those that are folders are packaged in `scratch`."""
    paths = list(folder.glob("*.tgz"))
    for metadata in folder.glob("*/Chart.yaml"):
        saved = run("helm", "package", metadata.parent, f"--destination={scratch}")
        paths.append(Path(saved.rpartition("saved it to: ")[2].strip()))

    by_name: dict[str, list[Package]] = {}
    for package in sorted(map(_read, paths), key=_precedence):
        by_name.setdefault(package.name, []).append(package)
    values = {path.name.removesuffix(".values.yaml"): path for path in folder.glob("*.values.yaml")}
    return [Chart(name, by_name[name][-2:], values.get(name)) for name in sorted(by_name)]


def _read(path: Path) -> Package:
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name.split("/")[1:] == ["Chart.yaml"] and (
                    file := archive.extractfile(member)
                ):
                    metadata = yaml.load(file, yaml.BaseLoader)
                    return Package(metadata["name"], metadata["version"], path)
    except (tarfile.TarError, yaml.YAMLError, KeyError) as error:
        raise SandboxError(f"{path} is not a chart's package: {error}") from None
    raise SandboxError(f"{path} is not a chart's package: it has no Chart.yaml")


def _precedence(package: Package) -> tuple[list[int], bool, list[int]]:
    release, _, prerelease = package.version.partition("+")[0].partition("-")
    numbers = [[int(n) for n in re.findall(r"\d+", part)] for part in (release, prerelease)]
    return numbers[0], not prerelease, numbers[1]
