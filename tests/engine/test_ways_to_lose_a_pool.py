"""Each trap here deletes or replaces a pool in a program that does the obvious thing."""

import json

import pytest

from tests.support.engine import Project
from tests.support.plans import CLUSTERS, pool, values
from tests.support.runs import T4, harm

pytestmark = pytest.mark.slow


def test_only_empty_braces_empty_a_hub(tmp_path):
    project = Project(tmp_path)
    whole = values("gke", t4=T4)
    project.configure(whole)
    project.up()
    without = {key: value for key, value in whole.items() if key != "pools"}
    for broken in (without, whole | {"pools": None}, whole | {"pools": {}, "pols": whole["pools"]}):
        project.configure(broken)
        refused = project.up(check=False)
        assert (refused.ok, refused.happened) == (False, [])
    project.configure(whole | {"pools": {}})
    project.up()
    assert project.cloud.pools() == {}


def test_renaming_the_stack_changes_nothing(tmp_path):
    project = Project(tmp_path)
    project.configure(values("eks", t4=T4))
    project.up()
    project.pulumi("stack", "rename", "prod", "--stack", "dev")
    project.configure(values("eks", t4=T4), stack="prod")
    assert project.preview(stack="prod").changes == {}


def test_the_hubs_defaults_do_not_hide_the_projects(tmp_path):
    project = Project(tmp_path)
    with (tmp_path / "Pulumi.yaml").open("a") as file:
        file.write("  gpupools:defaults:\n    value: {diskGb: 200, labels: {fleet: a}}\n")
    project.configure(values("gke", t4=T4, hubDefaults={"labels": {"team": "b"}}))
    config = project.up().step("geo-t4-pool").inputs["nodeConfig"]
    assert (config["diskSizeGb"], config["labels"]["fleet"], config["labels"]["team"]) == (200, "a", "b")


@pytest.mark.parametrize("cloud", ["aks", "eks"])
def test_every_update_carries_the_live_count_within_the_bounds(cloud, tmp_path):
    project = Project(tmp_path)
    before = {"label": T4, "lower": T4, "floor": T4, "fixed": T4 | {"cloudName": "fixed"}}
    project.configure(values(cloud, **before))
    names = {key: entry["cloudName"] for key, entry in project.up().outputs["pools"].items()}
    for key, nodes in {"label": 3, "lower": 4, "floor": 1, "fixed": 3}.items():
        project.cloud.scale(names[key], nodes)
    edits = {
        "label": {"labels": {"team": "a"}},
        "lower": {"maxNodes": 2},
        "floor": {"minNodes": 2},
        "fixed": {"generation": "2", "minNodes": 1},
    }
    project.configure(values(cloud, **{key: before[key] | edits[key] for key in before}))
    edited = project.up()
    nodes = {key: project.cloud.pools()[name].nodes for key, name in names.items()}
    assert nodes == {"label": 3, "lower": 2, "floor": 2, "fixed": 1}
    assert [event.action for event in edited.happened if event.name == "fixed"] == ["delete", "create"]
    assert "deleted-first" in edited.text and "nodes-stopped" in edited.text


def plant(project, cloud):
    """A pool from before the library, with settings that we would not choose."""
    cluster = CLUSTERS[cloud]
    token = pool(cloud, gpu="t4").resource.type
    inputs = {
        "aks": {
            "resourceGroupName": cluster.get("resourceGroup"),
            "resourceName": cluster["name"],
            "agentPoolName": "legacy",
            "vmSize": "Standard_NC4as_T4_v3",
            "osDiskSizeGB": 200,
            "maxPods": 30,
            "enableAutoScaling": True,
            "minCount": 0,
            "maxCount": 3,
            "count": 0,
            "nodeLabels": {"old": "yes"},
        },
        "gke": {
            "cluster": cluster["name"],
            "location": cluster["location"],
            "project": cluster.get("project"),
            "name": "legacy",
            "initialNodeCount": 1,
            "autoscaling": {"minNodeCount": 0, "maxNodeCount": 3},
            "nodeConfig": {
                "machineType": "n1-standard-4",
                "diskSizeGb": 200,
                "serviceAccount": "nodes@example.org",
                "guestAccelerators": [{"type": "nvidia-tesla-t4", "count": 1}],
                "labels": {"old": "yes"},
            },
        },
        "eks": {
            "region": cluster["location"],
            "clusterName": cluster["name"],
            "nodeGroupName": "legacy",
            "nodeRoleArn": "arn:aws:iam::123456789012:role/legacy",
            "subnetIds": ["subnet-legacy"],
            "instanceTypes": ["g4dn.xlarge"],
            "amiType": "AL2023_x86_64_NVIDIA",
            "diskSize": 80,
            "scalingConfig": {"minSize": 0, "maxSize": 3, "desiredSize": 0},
            "labels": {"old": "yes"},
        },
    }[cloud]
    project.cloud.plant(token, {key: value for key, value in inputs.items() if value is not None}, nodes=2)


@pytest.mark.parametrize("cloud", ["aks", "gke", "eks"])
def test_an_adopted_pool_survives_its_import_a_rename_bad_edits_and_destroy(cloud, tmp_path):
    project = Project(tmp_path)
    plant(project, cloud)
    adopted = T4 | {"cloudName": "legacy", "adopt": True, "labels": {"old": "yes"}}
    project.configure(values(cloud, t4=adopted))

    imported = project.up()
    assert imported.op("geo-t4-pool") == "import"
    assert "gpupools/hub" not in json.dumps(project.cloud.pools()["legacy"].inputs)
    labelled = project.up()
    assert labelled.changes == {"geo-t4-pool": "update"}
    inputs = project.cloud.pools()["legacy"].inputs
    assert "gpupools/hub" in json.dumps(inputs) and "launchTemplate" not in inputs

    for edit, code in (({"diskGb": 300}, "adopted-immutable"), ({"adopt": False}, "adopt-needed")):
        project.configure(values(cloud, t4=adopted | edit))
        refused = project.up(check=False)
        assert (refused.ok, code in refused.text, refused.happened) == (False, True, [])

    project.configure(values(cloud, tesla=adopted | {"renamedFrom": "t4"}))
    renamed = project.up()
    assert set(renamed.changes.values()) == {"update"}
    destroyed = project.destroy()
    assert [harm(result) for result in (imported, labelled, renamed, destroyed)] == [[], [], [], []]
    assert project.cloud.pools()["legacy"].nodes == 2


@pytest.mark.parametrize("cloud", ["aks", "gke", "eks"])
def test_a_renamed_pool_keeps_its_nodes_and_a_released_one_keeps_all_that_it_needs(cloud, tmp_path):
    project = Project(tmp_path)
    project.configure(values(cloud, t4=T4))
    name = project.up().outputs["pools"]["t4"]["cloudName"]
    project.cloud.scale(name, 2)
    released = T4 | {"renamedFrom": "t4", "cloudName": name, "manage": False}

    project.configure(values(cloud, tesla=T4 | {"renamedFrom": "t4"}))
    assert harm(project.up()) == []
    assert project.cloud.pools()[name].nodes == 2
    everything = project.cloud.all()

    # Renamed once more, in the same edit.
    project.configure(values(cloud, turing=released | {"renamedFrom": ["t4", "tesla"]}))
    project.up()
    project.up()
    project.destroy()
    assert project.cloud.all() == everything


def test_a_protected_pool_is_not_deleted_or_replaced(tmp_path):
    project = Project(tmp_path)
    project.configure(values("gke", t4=T4 | {"protect": True}))
    project.up()
    for pools in ({}, {"t4": T4 | {"protect": True, "spot": True}}):
        project.configure(values("gke", t4=T4) | {"pools": pools})
        refused = project.up(check=False)
        assert (refused.ok, refused.happened) == (False, [])
