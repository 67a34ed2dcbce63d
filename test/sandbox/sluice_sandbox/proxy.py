"""A real Traefik in front of a cluster's pods."""

import json

from .cluster import Cluster
from .kube import Objects
from .processes import LAZY_GO_GC, Workspace, free_port, http_get
from .routing_crds import GATEWAY_API

GATEWAY = {"name": "sandbox", "namespace": "default"}
INGRESS_CLASS = "nginx"

_FLAGS = (
    "--global.checknewversion=false",
    "--global.sendanonymoususage=false",
    "--log.nocolor=true",
    "--providers.kubernetescrd=true",
    "--providers.kubernetesgateway=true",
    "--providers.kubernetesingressnginx=true",
    # By default a request that finds its pod gone is sent to another, which would hide the fault.
    "--providers.kubernetesingressnginx.proxynextupstream=off",
    "--ping.entrypoint=web",
)


def start_proxy(workspace: Workspace, cluster: Cluster, *flags: str) -> str:
    """Returns the proxy's HOST:PORT. Traefik takes up changes every 2 s, but for `flags`."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    cluster.install_routing_crds()
    cluster.start_pod_network()
    for obj in _classes_and_gateway(port):
        cluster.kube.apply(obj)

    # With no default certificate, Traefik spends CPU on a new RSA key at every change.
    certificate = {"certFile": str(cluster.certificate), "keyFile": str(cluster.key)}
    tls = workspace.directory / "traefik-tls.yaml"
    tls.write_text(
        json.dumps({"tls": {"stores": {"default": {"defaultCertificate": certificate}}}})
    )
    argv = [
        *("traefik", *_FLAGS, *flags, f"--entrypoints.web.address={address}"),
        *(f"--providers.file.filename={tls}", "--providers.file.watch=false"),
    ]
    process = workspace.spawn("traefik", argv, _environment(cluster))
    process.wait_until(lambda: http_get(f"http://{address}/ping"))
    return address


def _environment(cluster: Cluster) -> dict[str, str]:
    """Every connection but those to loopback goes to the kubelet, which knows only its pods."""
    socks = f"socks5://{cluster.socks_address}"
    proxies = {"http_proxy": socks, "https_proxy": socks, "no_proxy": "127.0.0.1"}
    return {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **LAZY_GO_GC,
        "KUBECONFIG": str(cluster.kubeconfig),
        # If the sandbox runs in a pod, these would make Traefik prefer that pod's cluster.
        "KUBERNETES_SERVICE_HOST": "",
        "KUBERNETES_SERVICE_PORT": "",
        # The sandbox's etcd cannot serve a streaming list.
        "KUBE_FEATURE_WatchListClient": "false",
    }


def _classes_and_gateway(port: int) -> Objects:
    everywhere = {"namespaces": {"from": "All"}}
    listener = {"name": "web", "protocol": "HTTP", "port": port, "allowedRoutes": everywhere}
    return [
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "IngressClass",
            "metadata": {"name": INGRESS_CLASS},
            "spec": {"controller": "k8s.io/ingress-nginx"},
        },
        {
            "apiVersion": f"{GATEWAY_API}/v1",
            "kind": "GatewayClass",
            "metadata": {"name": "traefik"},
            "spec": {"controllerName": "traefik.io/gateway-controller"},
        },
        {
            "apiVersion": f"{GATEWAY_API}/v1",
            "kind": "Gateway",
            "metadata": GATEWAY,
            "spec": {"gatewayClassName": "traefik", "listeners": [listener]},
        },
    ]
