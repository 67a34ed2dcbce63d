"""A router for a made-up kind. It is sound, but for the flaw that its argument names."""

import itertools
import sys

from sluice_plugin import Description, ObjectRef, Plugin, Reply, serve

FLAW = sys.argv[1]
calls = itertools.count()


def describe(call, router):
    refs = {
        "asks-for-secret": [ObjectRef("v1", "Secret", "token")],
        "asks-for-nothing": [],
        "wavers": [ObjectRef("acme.io/v1", "Splitter", f"web{next(calls)}")],
    }.get(FLAW, [ObjectRef("acme.io/v1", "Splitter", "web")])
    return Description(refs, header_routes=True, mirror_routes=True, experiments=True, by_hash=True)


def set_weights(split, spec):
    for former in split.former_experiments * (FLAW != "keeps-experiments"):
        spec["backends"] = [each for each in spec["backends"] if each["name"] != former.service]
    backends = {each["name"]: each for each in spec["backends"]}
    for name, weight in split.weights.items():
        backends.setdefault(name, {"name": name})["weight"] = weight
    if FLAW == "takes-percent":
        backends[split.stable.service]["weight"] = 100 - split.canary.weight
    if FLAW == "rebuilds":
        backends = {name: {"name": name, "weight": to["weight"]} for name, to in backends.items()}
    spec["backends"] = list(backends.values())


def set_routes(split, spec):
    rules = {each.name: each.header or each.mirror for each in split.routes}
    if FLAW == "drops-mirrors":
        rules = {each.name: each.header for each in split.routes}
    if FLAW == "keeps-routes":
        rules = {name: rule for name, rule in rules.items() if rule}
    others = [rule for rule in spec.get("rules", []) if rule["name"] not in rules]
    spec["rules"] = [*filter(None, rules.values()), *others]


def route(call, split):
    (splitter,) = split.objects
    spec, metadata = splitter["spec"], splitter["metadata"]
    if FLAW != "ignores-weights":
        set_weights(split, spec)
    set_routes(split, spec)
    if FLAW != "ignores-hashes":
        spec["hash"] = split.canary.hash
    if FLAW == "counts":
        spec["changes"] = spec.get("changes", 0) + 1
    if FLAW == "leaves-a-mark" and split.canary.weight:
        spec["released"] = True
    if FLAW == "drops-labels":
        metadata["labels"] = {"routed": "yes"}
    if FLAW == "sets-an-owner":
        metadata["ownerReferences"] = [{"name": "web"}]
    if FLAW == "strays":
        split.objects.append({**splitter, "metadata": {"name": "other"}})
    return Reply.failed("bad") if FLAW == "judges" else Reply.successful()


serve(Plugin(type="flawed", router_describe=describe, router_route=route))
