"""An abort needs no router: it returns the traffic while the plugin is stopped by SIGSTOP."""

import os
import signal
from pathlib import Path

from sluice_sandbox.testing import wait_for_split
from support import BUILD, wait_for
from support.rollouts import images
from support.traffic_stage import DELAY, DELAYS

# By the name of the route: the plugin's name and its program.
ROUTERS = {
    "gatewayAPI": ("argoproj-labs/gatewayAPI", "gateway-api"),
    "nginx": ("nginx", "nginx"),
    "traefik": ("traefik", "traefik"),
}

# The controller replaces a plugin that hangs, so each replacement has to stop too.
LAUNCHER = """\
echo $$ >"$1/$2.pid"
if [ -e "$1/hang" ]; then kill -STOP $$; fi
exec "$3"
"""


def launchers(folder):
    programs = BUILD / "libexec/sluice/plugins"
    return {
        name: {
            "location": "/bin/sh",
            "args": ["-c", LAUNCHER, "launcher", str(folder), program, str(programs / program)],
        }
        for name, program in ROUTERS.values()
    }


def stop_routers(folder):
    (folder / "hang").touch()
    for _, program in ROUTERS.values():
        pid = int((folder / f"{program}.pid").read_text())
        assert Path(f"/proc/{pid}/exe").resolve().name == program
        os.kill(pid, signal.SIGSTOP)


def test_an_abort_returns_all_traffic_also_after_a_restart(
    kube, controller, release, traffic, tmp_path
):
    controller.start(router_plugins=launchers(tmp_path), config=DELAYS)
    first, second = ([f"{router.lower()}-{n}" for router in ROUTERS] for n in (1, 2))
    for names, dynamic in ((first, False), (second, True)):
        for router, name in zip(ROUTERS, names, strict=True):
            fields = {"abortScaleDownDelaySeconds": DELAY, "dynamicStableScale": dynamic}
            canary = {**traffic.canary(router, name), **fields}
            release.named(name).create({"setWeight": 50}, {"pause": {}}, canary=canary)
    loads = {name: traffic.load(name) for name in first + second}
    for name in loads:
        release.named(name).start("web:2")
    for name, load in loads.items():
        release.named(name).wait_until_paused()
        wait_for_split(load, {"1": 50, "2": 50})
    wait_for(lambda: all(images(kube, name)["web:1"] == 1 for name in second))

    def abort(names):
        for name in names:
            release.named(name).abort()
        for name in names:
            wait_for_split(loads[name], {"1": 100})

    stop_routers(tmp_path)
    abort(first)
    controller.restart(wait=False)
    abort(second)

    wait_for(lambda: all(images(kube, name) == {"web:1": 2} for name in loads))
    for load in loads.values():
        assert load.measure(100) == {"1": 100}
        assert load.failures == []
