"""On EKS the image holds the driver. Bottlerocket's has a device plugin too, and AL2023's has none."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from gpupools import catalog
from gpupools.catalog.drivers import Driver
from gpupools.clouds.checks import Form, check_cluster_fields
from gpupools.clouds.eks import image, role
from gpupools.clouds.eks.effects import NODE_GROUP_EFFECTS, TEMPLATE_EFFECTS
from gpupools.clouds.eks.node_group import (
    ACCELERATOR_LABEL,
    CAPACITY_TYPES,
    LAUNCH_TEMPLATE,
    NODE_GROUP,
    TEMPLATE,
    makes_role,
    node_group_resources,
)
from gpupools.clouds.eks.overrides import check_overrides
from gpupools.clouds.kubernetes.cloud import CLUSTER_KEYS, KubernetesCloud
from gpupools.clouds.kubernetes.marks import Marks, in_domain
from gpupools.clouds.kubernetes.operator import CLOUD_TOOLKIT
from gpupools.clouds.kubernetes.setup import Objection, Setup
from gpupools.clouds.kubernetes.sharing import check_isolation
from gpupools.model.finding import Report
from gpupools.model.machine import Machine, Purchase
from gpupools.model.names import NameRule
from gpupools.model.plan import GENERATION_TAG, HUB_TAG, PoolPlan
from gpupools.model.resource import POOL, Effect, Resource
from gpupools.model.spec import HubSpec
from gpupools.model.tree import at, merged, within

CLUSTER_FORMS = {
    "name": Form(r"[0-9A-Za-z][-\w]{0,99}", "the cluster's name, not its ARN"),
    "location": Form(r"[a-z]+(-[a-z]+)+-[0-9]+", "a region, such as us-west-2"),
    "subnets": Form(r"subnet-[-\w]+", "subnet ids, such as subnet-0123456789abcdef0"),
    "node_role_arn": Form(
        r"arn:aws[-a-z]*:iam::[0-9]+:role/.+", "a role's ARN: arn:aws:iam::ACCOUNT:role/NAME"
    ),
}


class Eks(KubernetesCloud):
    name = "eks"
    title = "EKS"
    vendor = "aws"
    package = "aws"
    extra = "aws"
    cluster_keys = CLUSTER_KEYS | {"account", "subnets", "node_role_arn", "autoscaler"}
    required_cluster_keys = frozenset({"cloud", "name", "location", "subnets"})
    systems = ("al2023", "bottlerocket")
    purchases = (Purchase.ON_DEMAND, Purchase.SPOT, Purchase.RESERVATION, Purchase.CAPACITY_BLOCK)
    names = NameRule(
        r"[0-9A-Za-z][-_0-9A-Za-z]*", 63, "up to 63 letters, digits, - and _, a letter or digit first"
    )
    most_nodes = 100_000  # an adjustable quota, not a rule
    disk_sizes = (20, 100, 65_536)
    operator_installs_drivers = False

    pool_type = NODE_GROUP
    arguments = frozenset(
        """clusterName nodeRoleArn scalingConfig subnetIds amiType capacityType diskSize forceUpdateVersion
        instanceTypes labels launchTemplate nodeGroupName nodeGroupNamePrefix nodeRepairConfig region
        releaseVersion remoteAccess tags taints updateConfig version warmPoolConfig""".split()
    )
    name_path = "nodeGroupName"
    cluster_paths = ("clusterName", "region")
    named_by = (
        *"nodeRoleArn subnetIds amiType instanceTypes capacityType diskSize remoteAccess".split(),
        "launchTemplate.id",
        f"tags.{GENERATION_TAG}",
    )
    effects = MappingProxyType({NODE_GROUP: NODE_GROUP_EFFECTS, LAUNCH_TEMPLATE: TEMPLATE_EFFECTS})
    replace_on_changes = (f"tags.{GENERATION_TAG}",)
    owned = MappingProxyType(
        {
            "nodeGroupNamePrefix": "cloudName",
            "capacityType": "spot",
            "diskSize": "diskGb",
            "labels": "labels",
            "taints": "taints",
            f"tags.{HUB_TAG}": "tags",
            "scalingConfig": "maxNodes",
            "launchTemplate.instanceType": "machine",
            "launchTemplate.instanceMarketOptions": "spot",
            "launchTemplate.capacityReservationSpecification": "reservation",
            **{f"launchTemplate.{key}": "adopt" for key in ("id", "name", "namePrefix", "version")},
        }
    )
    adopted_paths = ("labels", "taints", "tags", "scalingConfig")
    count_path = "scalingConfig.desiredSize"
    sends_live_count = True

    def check_cluster(self, hub: HubSpec, report: Report) -> None:
        check_cluster_fields(hub, CLUSTER_FORMS, report)

    def override_effect(self, path: str) -> Effect:
        if within(path, "launchTemplate") and not within(path, "launchTemplate.id", "launchTemplate.version"):
            return self.effect(LAUNCH_TEMPLATE, path.partition(".")[2])
        return super().override_effect(path)

    def objections(self, machine: Machine, setup: Setup) -> Iterator[Objection]:
        if setup.driver != "cloud":
            reason = (
                f"EKS's NVIDIA images hold a driver already, and `driver: {setup.driver}` would make two."
            )
            yield Objection("driver-unsupported", "driver", reason)
        if setup.os == "bottlerocket":
            if setup.plugin != "auto":
                reason = (
                    "Bottlerocket runs a device plugin already, and `devicePlugin: "
                    f"{setup.plugin}` would make two."
                )
                yield Objection("plugin-unsupported", "devicePlugin", reason)
            if machine.gpu.name == "gb200":
                yield Objection("os-unsupported", "os", f"Bottlerocket has no image for {machine.name}.")
            elif setup.mig and machine.gpu.mig and machine.gpu.name not in image.MIG_MODELS:
                yield Objection(
                    "sharing-unsupported", "mig", f"Bottlerocket does not partition the {machine.gpu.title}."
                )
            return
        if setup.mig and machine.gpu.mig and not setup.operator_plugin:
            yield Objection("sharing-unsupported", "mig", "AL2023 has nothing that partitions a GPU.")
        if setup.mps and setup.plugin == "auto":
            yield Objection(
                "sharing-unsupported", "mps", "MPS needs a control daemon, which AL2023 does not run."
            )

    def has_plugin(self, os: str) -> bool:
        return os == "bottlerocket"

    def partitions(self, pool: PoolPlan) -> bool:
        return pool.os == "bottlerocket"

    def mig_profiles(self, pool: PoolPlan) -> Mapping[str, int]:
        return {name: count for name, count in pool.machine.gpu.mig.items() if name not in image.MIG_LACKS}

    def disk_types(self, machine: Machine) -> Sequence[str]:
        return ("gp3", "gp2")

    def driver(self, pool: PoolPlan, report: Report) -> Driver:
        return image.describe_driver(pool, report)

    def marks(self, pool: PoolPlan) -> Marks:
        spec, gpu = pool.spec, pool.machine.gpu
        sets = {
            "topology.kubernetes.io/region": pool.cluster.location,
            "topology.kubernetes.io/zone": spec.zones[0] if len(spec.zones) == 1 else None,
            "eks.amazonaws.com/capacityType": CAPACITY_TYPES.get(pool.purchase, "ON_DEMAND"),
            "eks.amazonaws.com/nodegroup": spec.cloud_name,
        }
        # The autoscaler reads only the key, so a value that pods select on is kept unless it is untrue.
        accelerator = spec.labels.get(ACCELERATOR_LABEL, "")
        if not accelerator or (catalog.find_gpu(accelerator) and not catalog.is_called(gpu, accelerator)):
            accelerator = f"nvidia-tesla-{gpu.name}" if gpu.name in ("t4", "v100") else f"nvidia-{gpu.name}"
        return Marks(_reserved, sets, {ACCELERATOR_LABEL: accelerator})

    def resources(self, pool: PoolPlan, report: Report) -> Sequence[Resource]:
        if pool.os == "al2023":
            check_isolation(
                pool, "Use `os: bottlerocket`, which prevents it, or keep the pool to one tenant.", report
            )
        return node_group_resources(pool, report)

    def finish(self, pool: PoolPlan, report: Report) -> PoolPlan:
        """Moves `overrides.launchTemplate` from the group, which only points at one, to the template."""
        inputs = dict(pool.resource.inputs)
        pointer = inputs.pop("launchTemplate", {})
        pointer = pointer if isinstance(pointer, Mapping) else {}
        extra = {key: value for key, value in pointer.items() if key not in ("id", "version")}
        if pool.spec.overrides and pool.is_ours_to_make:
            check_overrides(pool, extra, report)
        if not pool.spec.adopt:
            inputs["launchTemplate"] = {key: pointer.get(key) for key in ("id", "version")}
        changed = {part.role: merged(part.inputs, extra) for part in pool.resources if part.role == TEMPLATE}
        changed[POOL] = inputs
        resources = tuple(
            part._replace(inputs=changed.get(part.role, part.inputs)) for part in pool.resources
        )
        # The default strategy launches up to two nodes a zone before it stops any.
        surge = (
            0
            if at(inputs, "updateConfig.updateStrategy") == "MINIMAL"
            else 2 * len(pool.spec.zones or pool.cluster.subnets)
        )
        return pool._replace(resources=resources, surge=surge)

    def shared(self, hub: HubSpec, pools: Sequence[PoolPlan], report: Report) -> tuple[Resource, ...]:
        own_role = role.node_role(hub) if any(map(makes_role, pools)) else ()
        return (*own_role, *super().shared(hub, pools, report))

    def operator_values(self, installs_driver: bool) -> Mapping[str, Any]:
        return CLOUD_TOOLKIT


def _reserved(key: str) -> bool:
    return in_domain(key, "kubernetes.io", "k8s.io", "eks.amazonaws.com")


CLOUD = Eks()
