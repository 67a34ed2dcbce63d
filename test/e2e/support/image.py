"""Sluice's image, built from the checkout's Dockerfile.

Tests pull from no outside registry, so the two base images are stand-ins: Debian from debootstrap,
and the same with this machine's Go. The makers' releases of helm and kustomize are a local mirror.
"""

import hashlib
import json
import os
import re
import shutil
import ssl
import tarfile
from pathlib import Path

from sluice_sandbox import Builder, find_program, run
from sluice_sandbox.node.enclosure import hand_over
from sluice_sandbox.sources import Download, architecture
from sluice_sandbox.tools import TOOLS

from .paths import CHECKOUT, require

IMAGE = "localhost/sluice:test"

# With `container` set, debootstrap makes no device files, which a user namespace forbids.
_BOOTSTRAP = """
suite=$1 image=$2
container=lxc debootstrap --variant=minbase "$suite" /tmp/root
cd /tmp/root
rm -rf dev/* var/cache/apt/archives/*.deb var/lib/apt/lists/* usr/share/doc/* usr/share/locale/*
echo force-unsafe-io >etc/dpkg/dpkg.cfg.d/image
printf '#!/bin/sh\\nexit 101\\n' >usr/sbin/policy-rc.d
chmod +x usr/sbin/policy-rc.d
new=$(buildah from --signature-policy=/config/policy.json scratch)
buildah add "$new" /tmp/root /
buildah config --env "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" "$new"
buildah commit --rm --signature-policy=/config/policy.json "$new" "$image"
"""

# With the machine's authorities, Go fetches modules from where the machine does.
_GO = """
COPY go /usr/local/go
COPY authorities.pem /etc/
ENV PATH=/usr/local/go/bin:$PATH SSL_CERT_FILE=/etc/authorities.pem
"""


def in_dockerfile(pattern):
    return re.findall(pattern, (CHECKOUT / "Dockerfile").read_text(), re.M)


def downloads(tool):
    return [source for source in TOOLS[tool] if isinstance(source, Download)]


def build_text(builder, context, dockerfile, image):
    context.mkdir(exist_ok=True)
    (context / "Dockerfile").write_text(dockerfile)
    hand_over(context)
    builder.build(context, image)


def make_stand_ins(builder, scratch):
    golang, debian = (f"docker.io/library/{name}" for name in in_dockerfile(r"^FROM (\S+)"))
    if not builder.has(debian):
        require("debootstrap")
        suite = debian.rpartition(":")[2].removesuffix("-slim")
        builder.run("sh", "-ec", _BOOTSTRAP, "bootstrap", suite, debian)
    authorities = Path(ssl.get_default_verify_paths().cafile)
    edition = hashlib.sha256(run(require("go"), "version").encode() + authorities.read_bytes())
    go = f"localhost/go:{edition.hexdigest()[:12]}"
    if not builder.has(go):
        shutil.copytree(run(require("go"), "env", "GOROOT").strip(), scratch / "go/go")
        shutil.copy(authorities, scratch / "go/authorities.pem")
        build_text(builder, scratch / "go", f"FROM {debian}{_GO}", go)
    variables = sorted({source.variable for tool in TOOLS for source in downloads(tool)})
    mirrors = " ".join(f"{name}=file:///mirror" for name in variables)
    if "GOPROXY" in os.environ:
        mirrors += f" GOPROXY={json.dumps(os.environ['GOPROXY'])}"
    build_text(builder, scratch / "golang", f"FROM {go}\nENV {mirrors}\n", golang)


def make_mirror(folder):
    """Lays out this machine's copy of each tool in the image, as the tool's makers release it."""
    for tool in in_dockerfile(r"/opt/sluice/bin/([\w-]+)"):
        (source,) = downloads(tool)
        file, checksums, member = (
            each.format(arch=architecture())
            for each in (source.file, source.checksums, source.member)
        )
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if member:
            with tarfile.open(folder / file, "w:gz", compresslevel=0, dereference=True) as archive:
                archive.add(find_program(tool), member)
        else:
            shutil.copy(find_program(tool), folder / file)
        (folder / checksums).write_text(hashlib.sha256((folder / file).read_bytes()).hexdigest())
    hand_over(folder)
    return folder


def copy_checkout(folder):
    """Copies what a clone would have once the changes are committed."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, run("git", "-C", CHECKOUT, *listing).split("\0")):
        if (CHECKOUT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    hand_over(folder)
    return folder


def build_image(scratch):
    """Returns a builder that has IMAGE. The folder `scratch` is used up."""
    builder = Builder()
    make_stand_ins(builder, scratch)
    context = copy_checkout(scratch / "checkout")
    volumes = {"/mirror": make_mirror(scratch / "mirror")}
    # With a name, the first stage and its layers of dependencies outlast the pruning.
    builder.build(context, "localhost/sluice:build", "--target=build", volumes=volumes)
    builder.build(context, IMAGE, volumes=volumes)
    builder.prune()
    shutil.rmtree(scratch)
    return builder
