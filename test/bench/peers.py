"""Argo's programs as contenders, each as it ships and at its best. They are built elsewhere."""

import argparse
import fcntl
import os
import secrets
import shutil
import socket
import struct
import sys
from dataclasses import replace
from pathlib import Path

from contenders import ON_ARGO_CRDS, Contender, Program, plugin_config
from sluice_sandbox import SandboxError, run

_ARGO_PLUGIN = Path(__file__).parents[2] / "sample-plugins/argo-bridge/internal/argoprobe"
# Without these, Argo CD spends much of a sync on parsing the cluster's OpenAPI documents.
_CHEAP_SYNCS = ("ServerSideApply=true", "Validate=false")
_ENTERED = "SLUICE_BENCH_HAS_OWN_NETWORK"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def program(text: str) -> Path:
    """The type of an option that names a program."""
    if not (path := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(path).resolve()


def add_rollouts_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=program, help="an Argo Rollouts controller")
    parser.add_argument(
        "--peer-crds",
        type=Path,
        nargs="+",
        help="its CRDs: files or a folder (default: manifests/crds of the checkout that it is in)",
    )


def argo_rollouts(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Contender]:
    """Empty without --peer."""
    if not args.peer:
        return []
    given = args.peer_crds or [folder / "manifests/crds" for folder in args.peer.parents]
    crds = tuple(crd for path in given for crd in ([path] if path.is_file() else _crds_in(path)))
    if not crds:
        parser.error(f"found no CRDs for {args.peer}: give --peer-crds, with manifests/crds of it")

    def contender(name: str, *flags: str) -> Contender:
        argv = (str(args.peer), "--metricsPort={metrics}", "--healthzPort={health}", *flags)
        return Contender(name, (Program("argo-rollouts", argv),), crds)

    return [
        contender("Argo Rollouts"),
        contender("Argo, no QPS limit", "--qps=10000", "--burst=10000"),
    ]


def with_plugin(peer: Contender, build: Path) -> Contender:
    """Builds a step and a metric for Argo Rollouts in `build`, which takes Go."""
    plugin = build.resolve() / "argoprobe"
    run("go", "-C", _ARGO_PLUGIN, "build", "-o", plugin, ".")
    return replace(peer, objects=(plugin_config(plugin),))


def on_crds_of(peer: Contender, sluice: Contender, *own: Path) -> Contender:
    """Sluice on the peer's CRDs. One of `own`, KINDs.yaml, replaces the peer's KIND-crd.yaml."""
    replaced = {f"{crd.stem.removesuffix('s')}-crd.yaml" for crd in own}
    crds = (*(crd for crd in peer.crds if crd.name not in replaced), *own)
    return replace(sluice, name=ON_ARGO_CRDS, crds=crds)


def add_cd_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=program, help="Argo CD's program, `argocd`")
    parser.add_argument(
        "--peer-manifests",
        type=Path,
        metavar="FOLDER",
        help="its `manifests` (default: that of the checkout that it is in)",
    )
    parser.add_argument("--redis", default="redis-server", help="default: %(default)s")


def argo_cd(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Contender]:
    """Empty without --peer."""
    if not args.peer:
        return []
    if not (redis := shutil.which(args.redis)):
        parser.error(f"Argo CD needs Redis, and {args.redis} is not a program: give --redis")
    near = [folder / "manifests" for folder in args.peer.parents]
    given = [args.peer_manifests] if args.peer_manifests else near
    manifests = next((each for each in given if (each / "base/config").is_dir()), None)
    if not manifests:
        parser.error(f"found no manifests/base/config for {args.peer}: give --peer-manifests")
    # Argo CD's API server, which plays no part in a release, would make this key.
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "argocd-secret"},
        "stringData": {"server.secretkey": secrets.token_hex()},
    }
    return [
        Contender(
            name,
            _argo_cd_programs(args.peer, Path(redis).resolve(), tuned),
            tuple(_crds_in(manifests / "crds")),
            (secret,),
            (manifests / "base/config",),
            _CHEAP_SYNCS if tuned else (),
        )
        for name, tuned in (("Argo CD", False), ("Argo CD, tuned", True))
    ]


def _argo_cd_programs(argocd: Path, redis: Path, tuned: bool) -> tuple[Program, ...]:
    folders = ("HOME", "TMPDIR", "ARGOCD_APP_CONF_PATH", "ARGOCD_PLUGINSOCKFILEPATH")
    env = {
        **dict.fromkeys(folders, "{home}"),
        "ARGOCD_SSH_DATA_PATH": "{home}/ssh",
        "ARGOCD_TLS_DATA_PATH": "{home}/tls",
        "ARGOCD_ASK_PASS_SOCK": "{home}.socket",  # one in {home} would be taken for a plugin's
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
        "REDIS_SERVER": "127.0.0.1:{redis}",
        **({"ARGOCD_K8S_CLIENT_QPS": "10000"} if tuned else {}),
    }

    def part(name: str, serves: str, flags: str, tuning: str) -> Program:
        words = f"{flags} {tuning} --loglevel=warn" if tuned else flags
        argv = (str(argocd), *words.split())
        return Program(name, argv, {**env, "ARGOCD_BINARY_NAME": name}, serves)

    cache = (str(redis), "--bind", "127.0.0.1", "--port", "{redis}", "--save", "")
    return (
        Program("redis", cache, serves="redis"),
        part(
            "argocd-repo-server",
            "repo",
            "--address=127.0.0.1 --port={repo} "
            "--metrics-address=127.0.0.1 --metrics-port={repo_metrics}",
            "--parallelismlimit=4 --disable-tls --client-ca-path=",
        ),
        part(
            "argocd-application-controller",
            "metrics",
            "--repo-server=127.0.0.1:{repo} --commit-server=127.0.0.1:{unused} "
            "--metrics-port={metrics}",
            "--status-processors=50 --operation-processors=25 --kubectl-parallelism-limit=50 "
            "--repo-server-plaintext",
        ),
        part(
            "argocd-applicationset-controller",
            "set_metrics",
            "--enable-progressive-syncs --argocd-repo-server=127.0.0.1:{repo} "
            "--metrics-addr=127.0.0.1:{set_metrics} --probe-addr=127.0.0.1:{probes} "
            "--webhook-addr=127.0.0.1:{webhook}",
            "--concurrent-application-updates=10 --repo-server-plaintext",
        ),
    )


def _crds_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*-crd.yaml"))


def leave_the_network() -> None:
    """Starts this program again in a network namespace that has only loopback.

    Argo's controllers serve their metrics on every address, and have no flag against that.
    """
    if os.environ.pop(_ENTERED, None):
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    try:
        run(*unshare, "true")
    except SandboxError as error:
        raise SystemExit(f"a peer runs only in a network namespace of its own: {error}") from None
    os.execvpe(unshare[0], [*unshare, sys.executable, *sys.argv], {**os.environ, _ENTERED: "1"})
