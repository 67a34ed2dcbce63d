"""A real Kubernetes control plane, registry and Prometheus on loopback, for end-to-end tests.

Only the kubelet is simulated. The package needs nothing but the standard library.
"""

from .cluster import Cluster
from .kube import ApiError, Kube, Object
from .processes import Process, SandboxError, environment, find_program, free_port, http_get, run
from .relay import Connection, Relay
from .stack import SLUICE_CRDS, Sandbox

__all__ = [
    "SLUICE_CRDS",
    "ApiError",
    "Cluster",
    "Connection",
    "Kube",
    "Object",
    "Process",
    "Relay",
    "Sandbox",
    "SandboxError",
    "environment",
    "find_program",
    "free_port",
    "http_get",
    "run",
]
