"""Releases, adoptions, renames and moves, after runs that failed and in unhappy pairs."""

import json

import pytest

from gpupools.sandbox.faults import Fault
from tests.engine.test_ways_to_lose_a_pool import plant
from tests.support.plans import values
from tests.support.runs import T4, TAG_FAILS, Hub, harm, said

pytestmark = pytest.mark.slow
DAEMON_SET = "kubernetes:apps/v1:DaemonSet"
RELEASE = "kubernetes:helm.sh/v3:Release"


def released(name):
    return T4 | {"cloudName": name, "manage": False}


def test_a_release_after_a_failed_first_up_leaves_all_that_the_pool_needs(tmp_path):
    hub = Hub(tmp_path, "eks")
    hub.deploy(t4=T4, fail=[TAG_FAILS])
    everything, (name,) = hub.cloud.all(), hub.nodes()
    assert "add-on-left" in said(hub.deploy(t4=released(name)))
    hub.deploy(pools={})
    hub.destroy()
    assert hub.cloud.all() == everything


@pytest.mark.parametrize("flags", [(), ("--continue-on-error",)])
def test_a_release_that_failed_must_be_finished_and_can_then_be_undone(flags, tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start()
    hub.deploy(*flags, t4=released(name), fail=[Fault("read", "refuse", type="LaunchTemplate")])
    for edit in ({"t4": T4}, {"pools": {}}):
        assert "release-unfinished" in hub.refuses(**edit)
    runs = [hub.deploy(t4=released(name))]
    assert f"`cloudName: {name}` and `adopt: true`" in hub.refuses(t4=T4)
    runs += [hub.deploy(t4=T4 | {"cloudName": name, "adopt": True}), hub.up()]
    assert ([harm(run) for run in runs], hub.nodes(), hub.is_settled()) == ([[], [], []], {name: 3}, True)


def test_an_add_on_that_an_adoption_left_is_taken_over(tmp_path):
    hub = Hub(tmp_path, "eks")
    plant(hub, "eks")
    hub.deploy(t4=T4 | {"cloudName": "legacy", "adopt": True})
    hub.up()
    hub.destroy()
    assert (harm(hub.up()), len(hub.cloud.all(DAEMON_SET))) == ([], 1)


def test_a_new_hub_name_cannot_release_the_old_hubs_pool(tmp_path):
    hub = Hub(tmp_path, "gke")
    name = hub.start()
    assert "cloud-name-moved" in hub.refuses(hub="bio", t4=released(name))


def test_a_new_hub_name_keeps_the_operator(tmp_path):
    hub, cluster = Hub(tmp_path, "aks"), {"operator": "install"}
    hub.start(T4 | {"driver": "operator"}, cluster=cluster)
    renamed = hub.deploy(hub="bio", cluster=cluster, t4=T4 | {"driver": "operator"})
    assert [event for event in renamed.happened if event.type.startswith("kubernetes:")] == []
    assert hub.is_settled()


@pytest.mark.parametrize("service", ["eks", "gke", "aws-batch"])
def test_a_rename_can_be_reverted(service, tmp_path):
    hub = Hub(tmp_path, service)
    name = hub.start()
    hub.deploy(tesla=T4 | {"renamedFrom": "t4"})
    hub.declare(t4=T4 | {"renamedFrom": "tesla"})
    assert "`renamedFrom: [t4, tesla]`" in hub.preview().text
    assert (harm(hub.deploy(t4=T4)), hub.nodes(), hub.is_settled()) == ([], {name: 3}, True)


def test_a_rename_that_failed_halfway_can_be_reverted(tmp_path):
    hub = Hub(tmp_path, "aks")
    name = hub.start()
    hub.deploy(tesla=T4 | {"renamedFrom": "t4"}, fail=["update:refuse"])
    assert (harm(hub.deploy(t4=T4)), hub.nodes(), len(hub.cloud.all(DAEMON_SET))) == ([], {name: 3}, 1)


def test_a_targeted_run_that_leaves_out_a_rename_is_refused_with_a_way_that_works(tmp_path):
    hub = Hub(tmp_path, "gke")
    name = hub.start(aim=T4)
    edit = {"aim": T4 | {"maxNodes": 5}, "tesla": T4 | {"renamedFrom": "t4"}}
    assert "`--target '**::geo-tesla**'`" in hub.refuses("--target", "**::geo-aim-pool", **edit)
    both = hub.up("--target", "**::geo-aim-pool", "--target", "**::geo-tesla**")
    assert (harm(both), hub.nodes()[name], hub.is_settled()) == ([], 3, True)


def test_a_resource_group_in_other_letter_case_is_the_same_place(tmp_path):
    hub = Hub(tmp_path, "aks")
    hub.start()
    result = hub.deploy(t4=T4, cluster={"resourceGroup": "Research-RG", "name": "Research"}, check=False)
    assert (result.ok, "pool-replaced" in said(result), harm(result)) == (True, False, [])


def clusters_with(hub, type):
    return sorted(item.scope.removeprefix("https://").split(".aks")[0] for item in hub.cloud.all(type))


def test_a_move_to_a_cluster_of_the_same_name_takes_the_add_ons_along_and_can_be_undone(tmp_path):
    hub, here = Hub(tmp_path, "aks"), {"operator": "install"}
    there = here | {"resourceGroup": "elsewhere"}
    name = hub.start(cluster=here)
    assert harm(hub.deploy("--continue-on-error", t4=T4, cluster=there, fail=["create:refuse"])) == []
    hub.deploy(
        t4=T4, cluster=here | {"location": "northeurope"}
    )  # which does not say where an AKS cluster is
    found = [clusters_with(hub, type) for type in (DAEMON_SET, RELEASE)]
    assert (found, hub.nodes()) == ([["research.research-rg"]] * 2, {name: 3})

    moved = hub.deploy(t4=T4, cluster=there)
    assert [event.action for event in moved.happened if event.name == name] == ["create", "delete"]
    assert [clusters_with(hub, type) for type in (DAEMON_SET, RELEASE)] == [["research.elsewhere"]] * 2
    assert hub.is_settled()


def test_the_providers_project_says_where_a_cluster_is_if_the_stack_does_not(tmp_path):
    hub, declared = Hub(tmp_path, "gke"), values("gke", t4=T4)
    del declared["cluster"]["project"]
    for project in ("one", "two"):
        hub.configure(declared, **{"gcp:project": project})
        hub.up()
        assert [pool.id.split("/")[1] for pool in hub.cloud.all() if pool.nodes is not None] == [project]


def test_another_stacks_add_on_of_the_same_name_is_never_taken_over(tmp_path):
    hub = Hub(tmp_path, "aks")
    hub.start()
    hub.configure(values("aks", t4={"gpu": "a100-80gb"}), stack="other")
    runs = [hub.up(stack="other", check=False) for _ in range(2)]
    assert [(run.ok, "add-on-untracked" in said(run)) for run in runs] == [(False, False), (False, True)]
    hub.destroy(stack="other")
    assert len(hub.cloud.all(DAEMON_SET)) == 1


def test_one_hub_name_serves_two_clusters_of_one_program(tmp_path):
    hub = Hub(tmp_path, "aks")
    program = "import gpupools\nfor name, args in {!r}.items(): gpupools.GpuHub(name, args)"
    hubs = {"west": values("aks", t4=T4), "east": values("aks", t4=T4, cluster={"name": "other"})}
    hub.program(program.format({"west": hubs["west"]}))
    hub.up()
    hub.program(program.format(hubs))
    hub.up(fail=["create:refuse"])
    assert (harm(hub.up()), hub.is_settled()) == ([], True)


def test_a_device_plugin_serves_the_nodes_that_a_failed_edit_has_not_reached(tmp_path):
    hub = Hub(tmp_path, "aks")
    hub.start(T4 | {"taints": ["team=x:NoSchedule"]})
    hub.deploy(tesla=T4 | {"renamedFrom": "t4"}, fail=["update:refuse"])
    (plugin,) = hub.cloud.all(DAEMON_SET)
    pod = plugin.inputs["spec"]["template"]["spec"]
    assert "team" in [toleration["key"] for toleration in pod["tolerations"]]
    assert (pod["nodeSelector"], '["t4", "tesla"]' in json.dumps(pod["affinity"])) == (
        {"gpupools/hub": "geo"},
        True,
    )
    hub.up()
    assert hub.is_settled()


def test_a_skipped_or_failed_create_leaves_a_memory_that_opens(tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start(T4 | {"devicePlugin": "external"}, aim=T4)
    hub.deploy("--target", "**::geo-aim-pool", t4=T4, aim=T4, check=False)
    hub.deploy("--continue-on-error", t4=T4, aim=T4, new=T4, fail=["create:refuse"])
    assert "04da6b54" not in hub.state_file().read_text()
    assert harm(hub.deploy(t4=released(name), aim=T4, new=T4)) == []


def test_an_unknown_that_the_first_release_stored_as_memory_costs_nothing(tmp_path):
    hub = Hub(tmp_path, "eks")
    name = hub.start()
    state = json.loads(hub.state_file().read_text())
    for resource in state["checkpoint"]["latest"]["resources"]:
        if resource["type"].startswith("gpupools:"):
            resource["outputs"] = {"memory": "04da6b54-80e4-46f7-96ec-b56ff0331ba9"}
    hub.state_file().write_text(json.dumps(state))
    # With no record the last run may have failed, so the live count is sent.
    previewed = hub.preview()
    assert previewed.changes == {"geo-t4-pool": "update"}
    assert previewed.step("geo-t4-pool").paths == ("scalingConfig.desiredSize",)
    assert harm(hub.deploy(t4=released(name))) == []


def test_a_component_whose_inputs_change_still_lets_go_of_all(tmp_path):
    hub = Hub(tmp_path, "eks")
    program = """
        import pulumi
        from gpupools import GpuHub

        def with_inputs(args):
            if args.type_.startswith("gpupools:"):
                return pulumi.ResourceTransformationResult({{"run": {run}}}, args.opts)

        pulumi.runtime.register_stack_transformation(with_inputs)
        GpuHub("geo", {args!r})
    """
    hub.program(program.format(run=1, args=values("eks", t4=T4)))
    hub.up()
    (name,) = hub.nodes()
    hub.program(program.format(run=2, args=values("eks", t4=released(name))))
    assert harm(hub.up()) == []


def test_a_hub_that_the_program_gives_an_alias_is_known_by_it(tmp_path):
    hub = Hub(tmp_path, "gke")
    program = "import pulumi, gpupools\ngpupools.GpuHub({!r}, {!r}, pulumi.ResourceOptions(aliases={}))\n"
    other = program.format("bio", values("gke", hub="bio", t4=T4), [])
    hub.program(other + program.format("geo", values("gke", t4=T4), []))
    hub.up()
    hub.program(other + program.format("west", values("gke", t4=T4), "[pulumi.Alias(name='geo')]"))
    assert (hub.up().happened, hub.is_settled()) == ([], True)


@pytest.mark.parametrize(
    ("option", "code"), [("protect", "pool-protected"), ("retain_on_delete", "cloud-name-retained")]
)
def test_an_option_that_would_stop_a_replacement_halfway_stops_it_at_once(option, code, tmp_path):
    hub = Hub(tmp_path, "gke")
    program = "import pulumi, gpupools\ngpupools.GpuHub('geo', {!r}, pulumi.ResourceOptions({}=True))"
    hub.program(program.format(values("gke", t4=T4 | {"cloudName": "fixed"}), option))
    hub.up()
    hub.program(program.format(values("gke", t4=T4 | {"cloudName": "fixed", "spot": True}), option))
    refused = hub.up(check=False)
    assert (code in said(refused), refused.happened) == (True, [])


def test_retain_on_delete_reaches_every_resource(tmp_path):
    hub = Hub(tmp_path, "eks")
    opts = "pulumi.ResourceOptions(retain_on_delete=True)"
    hub.program(f"import pulumi, gpupools\ngpupools.GpuHub('geo', {values('eks', t4=T4)!r}, {opts})")
    hub.up()
    assert hub.destroy().happened == []


def test_a_preview_reads_the_state_of_a_stack_that_exports_nothing_and_of_no_new_one(tmp_path):
    hub = Hub(tmp_path, "gke")
    program = "import gpupools\ngpupools.GpuHub('geo', {!r})"
    hub.program(program.format(values("gke", t4=T4)))
    first = hub.preview()
    assert (first.op("geo-t4-pool"), "state-unread" in said(first)) == ("create", False)
    hub.up(fail=["create:interrupt"])
    assert hub.preview().op("geo-t4-pool") == "import"
