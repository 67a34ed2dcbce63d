"""ApplicationSets in each phase of a release. Every Application deploys the Rollout "web"."""

from ..manifests import rollout
from ..registries import wait_for_chart
from ..upgrade import Ticket
from ..waiting import wait_for
from ..waves import application_set, listed, step
from .applications import CHART, FOLLOWING, look_at_the_registry, repository, syncs
from .pods import check_kept, pods, ready_pods_until, wait_for_pods
from .rollouts import HALF, PAUSE, run_phases, template

_REFRESH = "argocd.argoproj.io/application-set-refresh"
_GATED = [step("a", gates=[PAUSE]), step("b")]


def refresh_set(kube, name):
    """Makes the controller look at the set's sources now, and waits until it has."""
    kube.patch("ApplicationSet", name, {"metadata": {"annotations": {_REFRESH: "true"}}})
    kube.wait_for(
        "ApplicationSet", name, lambda obj: _REFRESH not in obj["metadata"].get("annotations", {})
    )


class Set:
    """`waves` gives the wave of each Application. `there` has a client in the namespace of each."""

    def __init__(self, site, name, source, steps, waves=None, annotations=None, **strategy):
        self.name = name
        self.kube = site.kube
        self._site = site
        waves = waves or {"test": "a", "live": "b"}
        home = self.kube.namespace
        self.there = {app: self.kube.within(f"{home}-{name}-{app}") for app in waves}
        generator = listed(**{f"{name}-{app}": wave for app, wave in waves.items()})
        where = {"name": "in-cluster", "namespace": home + "-{{name}}"}
        obj = application_set(generator, source, where, steps, **strategy)
        self.kube.apply({**obj, "metadata": {"name": name, "annotations": annotations or {}}})

    def release(self):
        return self.kube.get("ApplicationSet", self.name)["status"]["release"]

    def reach(self, phase, **images):
        """Waits for the images, given as tags by Application, and then for the release's phase."""
        for app, tag in images.items():
            wait_for_pods(self.there[app], "web", f"web:{tag}", f"web:{tag}")
        wait_for(lambda: self.release()["phase"] == phase, f"the set {self.name} to be {phase}")

    def order(self, verb):
        self._site.sluice(verb, f"applicationset/{self.name}")

    def position(self):
        release = self.release()
        return {
            **{key: release.get(key) for key in ("phase", "id", "attempt", "step")},
            "stable": release["stable"]["id"],
            "pods": {app: pods(kube, "web") for app, kube in self.there.items()},
            "syncs": {app: syncs(self.kube, f"{self.name}-{app}") for app in self.there},
        }

    def rest(self):
        """Returns the position once no sync is running."""

        def resting():
            position = self.position()
            assert not any(running for running, *_ in position["syncs"].values())
            return position

        return wait_for(resting, f"the syncs of the set {self.name} to end")

    def check_unmoved(self, before):
        refresh_set(self.kube, self.name)
        assert self.position() == before

    def check_kept(self, before, **images):
        for app, tag in images.items():
            check_kept(self.there[app], "web", before["pods"][app], f"web:{tag}")


def second_release(site, name, steps):
    """Returns a set that has finished with web:1, and whose repository has moved on to web:2."""
    repo = repository(site, name)
    repo.publish(rollout())
    made = Set(site, name, repo.source(), steps)
    made.reach("Healthy", test=1, live=1)
    repo.publish(rollout(image="web:2"))
    return made


def healthy_set_whose_next_release_is_rolled_back(site):
    repo = repository(site, "settled")
    repo.publish(rollout())
    shop = Set(site, "settled", repo.source(), _GATED, onFailure="Rollback")
    shop.reach("Healthy", test=1, live=1)
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    repo.publish(rollout(image="web:2"))
    shop.reach("Paused", test=2, live=1)
    shop.order("abort")
    shop.reach("RolledBack", test=1, live=1)
    shop.check_kept(before, live=1)


def set_at_a_pause_gate(site):
    shop = second_release(site, "gated", _GATED)
    shop.reach("Paused", test=2, live=1)
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    shop.order("promote")
    shop.reach("Healthy", test=2, live=2)
    shop.check_kept(before, test=2)


def set_at_a_plugin_gate_after_one_that_passed(site):
    passed, running = Ticket(site, "passed-gate"), Ticket(site, "running-gate")
    passed.close()
    shop = second_release(site, "ticket", [step("a", gates=[passed.step, running.step]), step("b")])
    wait_for(lambda: len(running.calls()) >= 2)
    shop.reach("Progressing", test=2, live=1)
    before, calls = shop.rest(), passed.calls()
    yield
    shop.check_unmoved(before)
    running.close()
    shop.reach("Healthy", test=2, live=2)
    shop.check_kept(before, test=2)
    assert running.was_drawn_once(), running.calls()
    assert passed.calls() == calls


def set_at_an_analysis_gate(site):
    kube, name = site.kube, "judged"
    ticket = Ticket(site, name)
    analysis = template(kube, name, provider=ticket.provider, successCondition="result == 1")
    shop = second_release(site, name, [step("a", gates=[{"analysis": analysis}]), step("b")])
    wait_for(lambda: len(ticket.calls()) >= 2)
    shop.reach("Progressing", test=2, live=1)
    before = shop.rest()
    (run,) = run_phases(kube, name)
    yield
    shop.check_unmoved(before)
    ticket.close()
    shop.reach("Healthy", test=2, live=2)
    shop.check_kept(before, test=2)
    assert run_phases(kube, name) == {run: "Successful"}


def at_the_canarys_pause(kube):
    kube.wait_for("Rollout", "web", phase="Paused")
    wait_for_pods(kube, "web", "web:1", "web:2")


def _capped_wave(site, name, kind):
    """One of two Applications has the only slot, and is at its canary's pause."""
    repo = repository(site, name)
    source = repo.source(targetRevision=repo.publish(rollout()))
    waves, steps = {"east": "a", "west": "a"}, [step("a", maxUpdate=1)]
    shop = Set(site, name, source, steps, waves, kind=kind)
    shop.reach("Healthy", east=1, west=1)
    source = {"targetRevision": repo.publish(rollout(image="web:2", steps=[HALF, PAUSE]))}
    site.kube.patch("ApplicationSet", name, {"spec": {"template": {"spec": {"source": source}}}})
    (first,) = wait_for(lambda: [app for app, k in shop.there.items() if pods(k, "web", "web:2")])
    (second,) = shop.there.keys() - {first}
    at_the_canarys_pause(shop.there[first])
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    site.sluice("promote", "rollout/web", "-n", shop.there[first].namespace)
    at_the_canarys_pause(shop.there[second])
    assert shop.there[first].get("Rollout", "web")["status"]["phase"] == "Healthy"
    site.sluice("promote", "rollout/web", "-n", shop.there[second].namespace)
    shop.reach("Healthy", east=2, west=2)
    shop.check_kept(before, **{first: 2})


def capped_rolling_sync_with_an_application_in_flight(site):
    yield from _capped_wave(site, "capped", "RollingSync")


def capped_rolling_update_with_an_application_in_flight(site):
    yield from _capped_wave(site, "staged", "RollingUpdate")


def set_that_a_person_paused(site):
    repo = repository(site, "held")
    repo.publish(rollout())
    shop = Set(site, "held", repo.source(), [step("a"), step("b")])
    shop.reach("Healthy", test=1, live=1)
    first = shop.release()["id"]
    shop.order("pause")
    refresh_set(site.kube, "held")
    repo.publish(rollout(image="web:2"))
    wait_for(lambda: shop.release()["id"] != first)
    shop.reach("Paused", test=1, live=1)
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    shop.order("promote")
    shop.reach("Healthy", test=2, live=2)


def halted_set(site):
    shop = second_release(site, "halted", _GATED)
    shop.reach("Paused", test=2, live=1)
    shop.order("abort")
    shop.reach("Halted")
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    shop.order("retry")
    shop.reach("Paused", test=2, live=1)
    shop.order("promote")
    shop.reach("Healthy", test=2, live=2)
    shop.check_kept(before, test=2)


def set_that_is_rolling_back(site):
    # The pods of web:1 wait to be made ready, and its steps would stop a rollback that took them.
    repo = repository(site, "returning")
    repo.publish(rollout(pod={"ready": "false"}, steps=[HALF, PAUSE]))
    steps = [step("a"), step("b", gates=[PAUSE])]
    shop = Set(site, "returning", repo.source(), steps, onFailure="Rollback")

    def let_through(app):
        kube = shop.there[app]

        def finished():
            is_healthy = kube.get("Rollout", "web")["status"]["phase"] == "Healthy"
            return is_healthy and list(pods(kube, "web").values()) == ["web:1"] * 2

        ready_pods_until(kube, "web", finished)

    let_through("test")
    let_through("live")
    shop.reach("Healthy")
    repo.publish(rollout(image="web:2", steps=[HALF]))
    shop.reach("Paused", test=2, live=2)
    shop.order("abort")
    wait_for_pods(shop.there["live"], "web", "web:1", "web:2", "web:2")
    shop.reach("RollingBack")
    before = shop.rest()
    yield
    shop.check_unmoved(before)
    let_through("live")
    let_through("test")
    shop.reach("RolledBack", test=1, live=1)
    shop.check_kept(before, live=1)


def rolled_back_set_and_its_refused_chart_version(site):
    kube, name, charts = site.kube, "returned", site.charts("returned")
    source = {"repoURL": charts.push("web", "1.0.0", CHART), "targetRevision": "1.0.0"}
    shop = Set(site, name, source, _GATED, annotations=FOLLOWING, onFailure="Rollback")
    shop.reach("Healthy", test="1.0.0", live="1.0.0")
    charts.push("web", "1.1.0", CHART)
    shop.reach("Paused", test="1.1.0")
    shop.order("abort")
    shop.reach("RolledBack", test="1.0.0")
    wait_for_chart(kube, name, "ApplicationSet", refused="1.1.0")
    before = shop.rest()
    yield
    assert list(look_at_the_registry(kube, charts, name, "ApplicationSet")["refused"]) == ["1.1.0"]
    shop.check_unmoved(before)
    charts.push("web", "1.2.0", CHART)
    shop.reach("Paused", test="1.2.0")
    shop.check_kept(before, live="1.0.0")
    shop.order("promote")
    shop.reach("Healthy", test="1.2.0", live="1.2.0")
