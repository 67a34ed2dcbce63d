"""The kubelet's process. A Cluster starts it."""

import argparse
import logging
import threading
from pathlib import Path

from ..kube import Kube
from .agent import Agent
from .network import Network
from .traffic import Traffic

_WORKERS = 4  # more writes in flight add only latency
_NO_POLLING = 3600  # seconds between a server's checks for a shutdown, which never comes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sluice_sandbox.kubelet")
    parser.add_argument("kubeconfig", type=Path)
    parser.add_argument("metrics", help="HOST:PORT for the pods' counters")
    parser.add_argument("socks", help="HOST:PORT for connections to the pods")
    parser.add_argument("pod_start", type=float, help="seconds for which a new pod is Pending")
    args = parser.parse_args()

    logging.basicConfig(format="%(asctime)s %(message)s")
    traffic, network = Traffic(), Network()
    socks = network.server(args.socks)
    agent = Agent(Kube(args.kubeconfig), traffic, network, args.pod_start)
    tasks = [agent.watch, agent.wait_for_node, lambda: socks.serve_forever(_NO_POLLING)]
    for task in tasks + [agent.work] * _WORKERS:
        threading.Thread(target=task, daemon=True).start()
    traffic.server(args.metrics).serve_forever(_NO_POLLING)


if __name__ == "__main__":
    main()
