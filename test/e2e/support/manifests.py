"""The harness's manifests, under the name that tests import."""

from sluice_sandbox.testing import rollout, secret

__all__ = ["rollout", "secret"]
