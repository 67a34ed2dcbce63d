"""What goes wrong on a first run gives one line that says what to do."""

import json
import re

import pytest

from sluice_sandbox import SLUICE_CRDS, free_port


def assert_one_line(output, *facts):
    assert len(output.splitlines()) == 1, output
    for fact in facts:
        assert re.search(fact, output), output


@pytest.mark.parametrize("command", ["controller", "status"])
@pytest.mark.parametrize("fault", ["no file", "not a kubeconfig", "no server", "wrong token"])
def test_a_wrong_kubeconfig(sandbox, sluice, tmp_path, command, fault):
    path = tmp_path / "wrong"
    config = json.loads(sandbox.cluster.kubeconfig.read_text())
    facts = ["kubeconfig"]
    if fault == "no file":
        facts += [str(path), "No such file"]
    elif fault == "not a kubeconfig":
        path.write_text("clusters: [")
        facts += [str(path)]
    elif fault == "no server":
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{(port := free_port())}"
        path.write_text(json.dumps(config))
        facts += [str(port)]
    else:
        sandbox.cluster.write_kubeconfig(path, "expired")
        facts += ["401|Unauthorized|credentials"]

    listen = [f"--listen=127.0.0.1:{free_port()}"] if command == "controller" else []
    done = sluice(command, "--kubeconfig", path, *listen, check=False)
    assert done.returncode == 1
    assert_one_line(done.stderr, *facts)


def test_missing_crds(sandbox, sluice):
    sandbox.cluster.kubectl("delete", "--filename", SLUICE_CRDS)
    try:
        done = sluice("controller", f"--listen=127.0.0.1:{free_port()}", check=False)
    finally:
        sandbox.cluster.install_crds([SLUICE_CRDS])
    assert done.returncode == 1
    assert_one_line(done.stderr, "CRD", "kubectl apply", "sluice install --crds")
