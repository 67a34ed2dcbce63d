"""A router in Python that shows what it was given. The Go SDK has its twin, routerprobe."""

from sluice_plugin import Description, ObjectRef, Plugin, Reply, serve


def describe(call, router):
    if router.config.get("do") == "quit":
        return Reply.fatal("no use")
    if router.config.get("do") == "crash":
        raise RuntimeError("crashed")
    refs = [
        ObjectRef("a.io/v1", "A", router.resource.name, created=True),
        ObjectRef(["b.io/v2", "b.io/v1"], "B", namespace=router.plugin_name, selector={}),
    ]
    claims = (
        "external",
        "header_routes",
        "mirror_routes",
        "experiments",
        "by_hash",
        "ping_pong",
        "needs_endpoints",
    )
    return Description(refs, **{claim: claim == router.config.get("do") for claim in claims})


def route(call, split):
    for backend in split.objects[0]["spec"]["backends"]:
        backend["weight"] = split.weights[backend["name"]]
    saw = [
        *(split.resource.name, split.plugin_name, split.total_weight, split.sequence),
        *(split.stable.hash, split.canary.hash, split.former_experiments[0].service),
        *([each.name, each.header, each.mirror] for each in split.routes),
    ]
    split.objects.append({"saw": saw})
    if split.config.get("do") == "quit":
        return Reply.fatal("no use")
    if split.config.get("do") == "crash":
        raise RuntimeError("crashed")
    return Reply.running("lagging", again=2)


def validate(call, validation):
    validation.refuse_unknown_keys("do")


serve(Plugin(type="probe", router_validate=validate, router_describe=describe, router_route=route))
