"""A plugin for Argo Rollouts, and argo-bridge in front of it."""

from contextlib import contextmanager

from .paths import CHECKOUT
from .plugin_process import PluginProcess, go_build, go_plugin


def build_argo_plugin(tmp_path_factory):
    source = CHECKOUT / "sample-plugins/argo-bridge/internal/argoprobe"
    return go_build(source, tmp_path_factory.mktemp("go") / "argoprobe")


@contextmanager
def bridged(program, kind, **env):
    with PluginProcess(program, kind, env={"ARGO_ROLLOUTS_RPC_PLUGIN": kind, **env}) as argo:
        try:
            with PluginProcess(
                go_plugin("argo-bridge"), "--connect", "unix", argo.socket
            ) as bridge:
                bridge.argo = argo.process
                yield bridge
        finally:
            argo.process.kill()
            argo.process.wait()
