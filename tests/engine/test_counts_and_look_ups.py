"""No run sends a stale node count, and a look-up that fails is not taken for an answer."""

import pytest

from gpupools.sandbox.faults import Fault
from tests.support.runs import NEW, T4, Hub, harm, said

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("service", ["aks", "eks"])
def test_a_replacement_that_was_skipped_and_called_off_leaves_the_count(service, tmp_path):
    hub, fixed = Hub(tmp_path, service), {"cloudName": "fixed"}
    hub.start(T4 | fixed, aim=T4)
    hub.refresh()
    aim = T4 | {"maxNodes": 5}
    hub.deploy("--target", "**::geo-aim-pool", aim=aim, t4=NEW | fixed)
    assert "deleted-first" in said(hub.preview())
    assert "deleted-first" not in said(hub.deploy(aim=aim, t4=T4 | fixed))
    assert hub.nodes()["fixed"] == 3


def test_an_override_whose_removal_was_skipped_is_removed_with_the_live_count(tmp_path):
    hub = Hub(tmp_path, "aks")
    name = hub.start(T4 | {"overrides": {"scaleDownMode": "Deallocate"}}, aim=T4)
    hub.deploy("--target", "**::geo-aim-pool", aim=T4, t4=T4)
    hub.up()
    pool = hub.cloud.pools()[name]
    assert (pool.nodes, "scaleDownMode" in pool.inputs) == (3, False)


def test_what_a_refresh_put_into_the_inputs_sends_no_count_and_replaces_nothing(tmp_path):
    hub = Hub(tmp_path, "aks")
    name = hub.start()
    hub.cloud.scale(name, 0)
    hub.cloud.upgrade(name, "1.35.1")
    with hub.cloud.editing(name) as pool:
        pool.inputs["tags"]["by"] = "hand"
        pool.inputs["capacityReservationGroupID"] = "attached-by-hand"
    hub.refresh()
    with hub.cloud.editing(name) as pool:
        del pool.inputs["tags"]["by"]
    hub.cloud.scale(name, 3)
    assert (hub.up().happened, hub.nodes()) == ([], {name: 3})
    assert (harm(hub.deploy(t4=T4 | {"maxNodes": 5})), hub.nodes()) == ([], {name: 3})


def test_a_read_that_fails_with_404_in_a_name_is_not_absence(tmp_path):
    hub, cluster = Hub(tmp_path, "aks"), {"resourceGroup": "cs-404-rg"}
    name = hub.start(cluster=cluster)
    throttled = Fault("read", "refuse", text="GET /resourceGroups/cs-404-rg/agentPools/not found: 429")
    refused = hub.deploy(t4=T4 | {"maxNodes": 6}, cluster=cluster, fail=[throttled])
    assert ({"count-unread", "pools-unread"} <= said(refused), refused.happened) == (True, [])
    unchanged = hub.deploy(t4=T4, cluster=cluster, fail=[throttled])
    assert (unchanged.ok, hub.nodes()) == (True, {name: 3})


def test_a_pool_that_was_deleted_by_hand_is_named_with_the_way_to_make_it_again(tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start()
    hub.cloud.remove(name)
    result = hub.up()
    assert ("pool-missing" in said(result), "pulumi up --refresh" in result.text) == (True, True)
    hub.up("--refresh")
    assert (hub.nodes(), hub.is_settled()) == ({name: 0}, True)


def test_eks_is_sent_a_count_only_with_new_bounds(tmp_path):
    hub = Hub(tmp_path, "eks")
    hub.start()
    hub.declare(t4=T4 | {"tags": {"team": "x"}})
    assert not any("scalingConfig" in path for path in hub.preview().step("geo-t4-pool").paths)
    hub.declare(t4=T4 | {"tags": {"team": "x"}, "maxNodes": 5})
    assert "count-after-roll" in said(hub.preview())


def test_a_template_edit_cannot_drop_an_image_pin(tmp_path):
    hub, pinned = Hub(tmp_path, "eks"), T4 | {"imageRelease": "1.34.2-20260917"}
    hub.start(pinned)
    tagged = pinned | {"tags": {"team": "x"}}
    assert "image-pin-lost" in hub.refuses(t4=tagged)
    for way_out in ({"imageRelease": "1.34.2-20261001"}, {"generation": "2", "diskGb": 200}):
        tagged |= way_out
        hub.deploy(t4=tagged)
        (pool,) = hub.cloud.pools().values()
        assert pool.inputs["releaseVersion"] == "1.34.2-20261001"
    assert hub.is_settled()


def test_reverting_a_template_edit_that_never_reached_the_pool_rolls_nothing(tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start()
    hub.deploy(t4=T4 | {"diskGb": 300}, fail=["update:refuse"])
    assert (hub.deploy(t4=T4).rolled, hub.is_settled()) == ([], True)
    assert hub.deploy(t4=T4 | {"diskGb": 300}).rolled == [name]


def test_local_disks_that_gke_fills_in_replace_no_pool(tmp_path):
    hub = Hub(tmp_path, "gke")
    shape = {"gpu": "h100", "gpuCount": 8, "vcpus": 208, "memoryGib": 1872, "accelerator": "nvidia-h100-80gb"}
    name = hub.start({"machine": "a3-newgpu-8g", "shape": shape, "maxNodes": 4})
    (stored,) = (each for each in hub.state() if each["urn"].endswith("-pool"))
    assert "ephemeralStorageLocalSsdConfig" in stored["outputs"]["nodeConfig"]
    assert (hub.up("--refresh").happened, hub.nodes()) == ([], {name: 3})


def test_the_update_that_follows_a_failed_one_sends_eks_the_live_count(tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start()
    hub.deploy(t4=T4 | {"diskGb": 250}, fail=["update:half"])
    assert (hub.up().rolled, hub.nodes(), hub.is_settled()) == ([], {name: 3}, True)
