"""Usage: python -m sluice_sandbox.kubelet KUBECONFIG METRICS_HOST:PORT POD_START_SECONDS"""

import logging
import sys
import threading
from pathlib import Path

from ..kube import Kube
from .agent import Agent
from .traffic import Traffic

_WORKERS = 4  # more writes in flight add only latency


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    traffic = Traffic()
    agent = Agent(Kube(Path(sys.argv[1])), traffic, pod_start=float(sys.argv[3]))
    for task in [agent.watch] + [agent.work] * _WORKERS:
        threading.Thread(target=task, daemon=True).start()
    traffic.server(sys.argv[2]).serve_forever(poll_interval=3600)


if __name__ == "__main__":
    main()
