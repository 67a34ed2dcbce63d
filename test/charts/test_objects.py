"""The comparison itself notices each kind of difference, and allows only what is random."""

from objects import Randomness, deletion_differences, differences, key_of, not_kept


def thing(kind, name="a", uid="1", **rest):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "uid": uid}, **rest}


def held(*objects):
    return {key_of(obj): obj for obj in objects}


def secret(password, user="root"):
    return thing("Secret", data={"password": password, "user": user})


RANDOM = Randomness.between([secret("one")], [secret("two")])


def test_a_random_value_may_differ_but_must_be_there():
    assert not list(differences(held(secret("a")), held(secret("b")), RANDOM))
    assert list(differences(held(secret("a")), held(secret("")), RANDOM))


def test_any_other_value_must_be_the_same_and_a_secrets_is_not_shown():
    (found,) = differences(held(secret("a")), held(secret("b", user="admin")), RANDOM)
    assert found == "Secret a: data.user is 4 characters under Helm, 5 characters under Sluice"


def test_a_port_that_the_chart_chooses_is_compared():
    def service(*node_port):
        return thing("Service", spec={"ports": [{"nodePort": port} for port in node_port]})

    sides = held(service(30001)), held(service(30002))
    assert not list(differences(*sides, Randomness.between([service()], [service()])))
    assert list(differences(*sides, Randomness.between([service("30001")], [service("30001")])))


def test_a_name_may_end_at_random():
    randomness = Randomness.between([thing("Job", "init-ab")], [thing("Job", "init-ac")])
    helm = held(thing("Job", "init-x"))
    assert not list(differences(helm, held(thing("Job", "init-y")), randomness))
    assert list(differences(helm, held(), randomness)) == ["Job init-* exists only under Helm"]


def test_what_helm_keeps_across_an_upgrade_must_be_kept():
    kept, changed = (held(secret("a")),) * 2, (held(secret("b")), held(secret("c")))
    assert not list(not_kept(changed, kept, RANDOM))
    assert list(not_kept(kept, changed, RANDOM)) == [
        "Secret a: data.password is kept by Helm, and changed by Sluice"
    ]
    same, anew = (held(thing("Pod")),) * 2, (held(thing("Pod")), held(thing("Pod", uid="2")))
    assert list(not_kept(same, anew, RANDOM)) == ["Pod a is kept by Helm, and made anew by Sluice"]


def test_a_deletion_may_leave_only_crds_more():
    assert not list(deletion_differences(held(), held(thing("CustomResourceDefinition"))))
    assert list(deletion_differences(held(), held(thing("Service"))))
    assert list(deletion_differences(held(thing("PersistentVolumeClaim")), held()))
