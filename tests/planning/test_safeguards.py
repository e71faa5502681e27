"""Settings whose loss would deploy without an error, and do harm later."""

import pytest

from gpupools.model.finding import errors
from gpupools.model.tree import at
from tests.planning.override_pools import overriding
from tests.support.plans import plan, pool

DAEMON_SETS = pytest.mark.parametrize(
    ("cloud", "keys"), [("aks", {}), ("eks", {}), ("gke", {"driver": "installer"})]
)


def daemon_set(cloud, keys):
    (found,) = (part for part in pool(cloud, gpu="t4", **keys).resources if part.type.endswith(":DaemonSet"))
    return found.inputs


@DAEMON_SETS
def test_an_add_on_fits_on_a_full_node_and_is_never_evicted(cloud, keys):
    assert at(daemon_set(cloud, keys), "spec.template.spec.priorityClassName") == "system-node-critical"


@DAEMON_SETS
def test_a_starting_node_does_not_hold_up_a_deployment(cloud, keys):
    assert daemon_set(cloud, keys)["metadata"]["annotations"]["pulumi.com/skipAwait"] == "true"


@pytest.mark.parametrize(
    ("cloud", "path", "value", "key"),
    [
        ("aks", "nodeTaints", [], "taints"),
        ("gke", "nodeConfig.taints", [], "taints"),
        ("eks", "taints", [], "taints"),
        ("aks", "nodeLabels.gpupools/hub", "other", "labels"),
        ("gke", "nodeConfig.labels.gpupools/hub", "other", "labels"),
        ("eks", "labels.gpupools/hub", "other", "labels"),
    ],
)
def test_no_override_takes_the_gpu_taint_or_the_hubs_label_away(cloud, path, value, key):
    (error,) = errors(plan(cloud, gpu=overriding({path: value})).findings)
    assert (error.code, error.key, error.fix) == ("override-conflict", f"overrides.{path}", f"Use `{key}`.")
