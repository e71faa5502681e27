"""Runs that do only part of the plan, and a state that differs from the cloud, must not mislead the next."""

import pytest

from tests.engine.test_ways_to_lose_a_pool import plant
from tests.support.engine import Project
from tests.support.plans import values
from tests.support.runs import T4, harm

pytestmark = pytest.mark.slow
ADOPTED = T4 | {"cloudName": "legacy", "adopt": True}


def names_in(result):
    return {key: entry["cloudName"] for key, entry in result.outputs["pools"].items()}


def test_edits_that_a_targeted_run_skipped_keep_their_nodes_and_their_order(tmp_path):
    project = Project(tmp_path)
    edits = {
        "aim": {"maxNodes": 5},
        "label": {"labels": {"team": "a"}},
        "pace": {"overrides": {"scaleDownMode": "Deallocate"}},
        "spot": {"spot": True},
    }
    project.configure(values("aks", **dict.fromkeys(edits, T4)))
    names = names_in(project.up())
    for name in names.values():
        project.cloud.scale(name, 3)
    project.configure(values("aks", **{key: T4 | edit for key, edit in edits.items()}))
    assert project.up("--target", "**::geo-aim-pool").changes == {"geo-aim-pool": "update"}

    rest = project.up()
    assert [project.cloud.pools()[names[key]].nodes for key in ("aim", "label", "pace")] == [3, 3, 3]
    order = [(event.action, event.name) for event in rest.happened]
    assert order.index(("create", names_in(rest)["spot"])) < order.index(("delete", names["spot"]))
    assert "pool-replaced" in rest.text


def test_drift_that_a_refresh_found_is_undone_with_the_live_count(tmp_path):
    project = Project(tmp_path)
    project.configure(values("aks", t4=T4))
    name = names_in(project.up())["t4"]
    with project.cloud.editing(name) as pool:
        pool.inputs["tags"]["added"] = "by-hand"
    project.refresh()
    project.cloud.scale(name, 3)
    assert project.up().changes == {"geo-t4-pool": "update"}
    assert project.cloud.pools()[name].nodes == 3


def test_a_release_that_failed_halfway_still_spares_the_rest(tmp_path):
    project = Project(tmp_path)
    project.configure(values("eks", t4=T4))
    name = names_in(project.up())["t4"]
    everything = project.cloud.all()
    (plugin,) = project.cloud.all("kubernetes:apps/v1:DaemonSet")
    project.configure(values("eks", t4=T4 | {"cloudName": name, "manage": False}))
    with project.cloud.editing(plugin.name) as hidden:
        hidden.id += "-out-of-reach"
    assert not project.up(check=False).ok
    with project.cloud.editing(plugin.name) as hidden:
        hidden.id = plugin.id
    project.up()
    assert project.cloud.all() == everything


@pytest.mark.parametrize("cloud", ["aks", "gke", "eks"])
def test_a_pool_that_we_made_cannot_pass_to_another_key_or_hub(cloud, tmp_path):
    project = Project(tmp_path)
    fixed = T4 | {"cloudName": "fixed"}
    project.configure(values(cloud, a=fixed, b=fixed | {"cloudName": "other"}))
    project.up()
    for moved, count in (
        (values(cloud, c=fixed | {"adopt": True}, d=fixed | {"cloudName": "other", "manage": False}), 2),
        (values(cloud, hub="bio", a=fixed | {"adopt": True}), 1),
    ):
        project.configure(moved)
        refused = project.up(check=False)
        assert (refused.text.count("belongs to pool") >= count, refused.happened) == (True, [])


def test_groups_are_adopted_and_released_outside_the_providers_region(tmp_path):
    project = Project(tmp_path)
    plant(project, "eks")
    elsewhere = {"aws:region": "eu-west-1"}
    project.configure(values("eks", old=ADOPTED, t4=T4), **elsewhere)
    first = project.up()
    assert first.op("geo-old-pool") == "import"
    released = T4 | {"cloudName": names_in(first)["t4"], "manage": False}
    project.configure(
        values("eks", old=ADOPTED | {"adopt": False, "manage": False}, t4=released), **elsewhere
    )
    assert harm(project.up()) == []


def test_an_adopted_pool_that_its_key_gives_up_is_said_to_run_on(tmp_path):
    project = Project(tmp_path)
    plant(project, "gke")
    project.configure(values("gke", t4=ADOPTED))
    project.up()
    project.configure(values("gke", t4=T4))
    result = project.up()
    assert ("pool-left-running" in result.text, harm(result), len(project.cloud.pools())) == (True, [], 2)


def test_a_component_alone_survives_its_rename(tmp_path):
    project = Project(tmp_path)
    program = """
        from gpupools import EksGpuNodePool

        cluster = dict(name="research", location="us-west-2", subnets=["subnet-a"])
        EksGpuNodePool({!r}, dict(cluster=cluster, gpu="t4", max_nodes=2, renamed_from={!r}))
    """
    project.program(program.format("t4", []))
    project.up()
    project.program(program.format("tesla", ["t4"]))
    assert set(project.up().changes.values()) == {"update"}
