"""AKS installs the driver and no device plugin, and its provider does not know which fields are fixed."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from gpupools.catalog.drivers import Driver
from gpupools.clouds.aks.agent_pool import OS_SKUS, agent_pool
from gpupools.clouds.aks.effects import AGENT_POOL_EFFECTS
from gpupools.clouds.aks.overrides import check_overrides
from gpupools.clouds.checks import Form, check_cluster_fields
from gpupools.clouds.kubernetes.cloud import CLUSTER_KEYS, KubernetesCloud
from gpupools.clouds.kubernetes.marks import Marks, in_domain
from gpupools.clouds.kubernetes.operator import CLOUD_TOOLKIT
from gpupools.clouds.kubernetes.owners import report_unsigned_driver
from gpupools.clouds.kubernetes.setup import Objection, Setup
from gpupools.clouds.kubernetes.sharing import check_isolation
from gpupools.model.finding import Report
from gpupools.model.machine import Machine, Purchase
from gpupools.model.names import NameRule
from gpupools.model.plan import GENERATION_TAG, HUB_TAG, Owner, PoolPlan
from gpupools.model.resource import POOL, Resource
from gpupools.model.spec import HubSpec
from gpupools.model.taint import Taint
from gpupools.model.tree import at

AGENT_POOL = "azure-native:containerservice:AgentPool"
SPOT_KEY = "kubernetes.azure.com/scalesetpriority"
LEGACY_LABELS = {"agentpool", "accelerator", "storageprofile", "storagetier"}
MIG_GPUS = {"a100-40gb", "a100-80gb", "h100", "h100-nvl", "h200"}
UBUNTU_ONLY_GPUS = {"rtx-pro-6000", "gb200", "gb300"}
CLUSTER_FORMS = {
    "name": Form(r"[A-Za-z0-9]([-\w]{0,61}[A-Za-z0-9])?", "the cluster's name, not its resource id"),
    "location": Form(r"[a-z][a-z0-9]+", "a region, such as westeurope"),
    "resource_group": Form(r"[-\w.()]{1,90}", "the group's name, not its resource id"),
}


class Aks(KubernetesCloud):
    name = "aks"
    title = "AKS"
    vendor = "azure"
    package = "azure-native"
    extra = "azure"
    cluster_keys = CLUSTER_KEYS | {"resource_group", "subscription"}
    required_cluster_keys = frozenset({"cloud", "name", "location", "resource_group"})
    systems = tuple(OS_SKUS)
    purchases = (Purchase.ON_DEMAND, Purchase.SPOT, Purchase.RESERVATION)
    names = NameRule(r"[a-z][a-z0-9]*", 12, "up to 12 lower-case letters and digits, a letter first", "")
    most_nodes = 1000
    disk_sizes = (30, 128, 2048)

    pool_type = AGENT_POOL
    arguments = frozenset(
        """resourceGroupName resourceName agentPoolName availabilityZones capacityReservationGroupID count
        creationData enableAutoScaling enableEncryptionAtHost enableFIPS enableNodePublicIP enableUltraSSD
        gatewayProfile gpuInstanceProfile gpuProfile hostGroupID kubeletConfig kubeletDiskType linuxOSConfig
        localDNSProfile maxCount maxPods messageOfTheDay minCount mode networkProfile nodeLabels
        nodePublicIPPrefixID nodeTaints orchestratorVersion osDiskSizeGB osDiskType osSKU osType
        podIPAllocationMode podSubnetID powerState proximityPlacementGroupID scaleDownMode
        scaleSetEvictionPolicy scaleSetPriority securityProfile spotMaxPrice tags type upgradeSettings
        virtualMachineNodesStatus virtualMachinesProfile vmSize vnetSubnetID windowsProfile
        workloadRuntime""".split()
    )
    name_path = "agentPoolName"
    cluster_paths = ("resourceGroupName", "resourceName")
    named_by = (
        *"""vmSize gpuInstanceProfile gpuProfile.driver scaleSetPriority scaleSetEvictionPolicy spotMaxPrice
        availabilityZones osDiskType osDiskSizeGB kubeletDiskType maxPods vnetSubnetID podSubnetID osType type
        capacityReservationGroupID proximityPlacementGroupID hostGroupID kubeletConfig linuxOSConfig
        enableEncryptionAtHost enableUltraSSD enableNodePublicIP nodePublicIPPrefixID creationData
        networkProfile.nodePublicIPTags""".split(),
        f"tags.{GENERATION_TAG}",
    )
    effects = MappingProxyType({AGENT_POOL: AGENT_POOL_EFFECTS})
    replace_on_changes = AGENT_POOL_EFFECTS.replace
    owned = MappingProxyType(
        {
            "vmSize": "machine",
            "gpuProfile.driver": "driver",
            "gpuInstanceProfile": "mig",
            "scaleSetPriority": "spot",
            "availabilityZones": "zones",
            "nodeLabels": "labels",
            "nodeTaints": "taints",
            f"tags.{HUB_TAG}": "tags",
            "count": "minNodes",
            "minCount": "minNodes",
            "maxCount": "maxNodes",
        }
    )
    adopted_paths = ("nodeLabels", "nodeTaints", "tags", "enableAutoScaling", "minCount", "maxCount", "count")
    count_path = "count"
    sends_live_count = True

    def check_cluster(self, hub: HubSpec, report: Report) -> None:
        check_cluster_fields(hub, CLUSTER_FORMS, report)

    def design(self, pool: PoolPlan, report: Report) -> PoolPlan:
        if pool.spec.zones:  # nodes spell a zone `westeurope-1`, and the API `1`
            zones = sorted({zone.removeprefix(f"{pool.cluster.location}-") for zone in pool.spec.zones})
            pool = pool._replace(spec=pool.spec.model_copy(update={"zones": tuple(zones)}))
        return super().design(pool, report)

    def objections(self, machine: Machine, setup: Setup) -> Iterator[Objection]:
        gpu = machine.gpu
        if setup.driver == "installer":
            yield Objection(
                "driver-unsupported", "driver", "The driver installer is GKE's, and AKS has none."
            )
        if setup.os == "azure-linux" and setup.driver == "operator":
            yield Objection("driver-unsupported", "driver", "The GPU Operator has no driver for Azure Linux.")
        if setup.os == "azure-linux" and gpu.name in UBUNTU_ONLY_GPUS:
            yield Objection("os-unsupported", "os", f"Azure Linux does not support the {gpu.title}.")
        if setup.driver == "external" and setup.operator_plugin:
            reason = (
                "An Operator that installs no driver uses AKS's container toolkit, "
                "which comes only with AKS's driver."
            )
            yield Objection("plugin-unsupported", "devicePlugin", reason)
        if setup.mps and setup.plugin == "auto" and not setup.operator_plugin:
            yield Objection(
                "sharing-unsupported", "mps", "MPS needs a control daemon, which AKS does not run."
            )
        if setup.mig and gpu.mig and not machine.fractional:
            if setup.driver == "cloud" and gpu.name not in MIG_GPUS:
                yield Objection("sharing-unsupported", "mig", f"AKS does not partition the {gpu.title}.")
            elif setup.driver == "external":
                yield Objection("sharing-unsupported", "mig", "AKS partitions GPUs only with its own driver.")

    def has_plugin(self, os: str) -> bool:
        return False

    def partitions(self, pool: PoolPlan) -> bool:
        return pool.software.driver is Owner.CLOUD

    def mig_profiles(self, pool: PoolPlan) -> Mapping[str, int]:
        # AKS's MIG1g is the smallest slice, of which there are seven.
        return {name: count for name, count in pool.machine.gpu.mig.items() if count != 4}

    def disk_types(self, machine: Machine) -> Sequence[str]:
        return ("Managed", "Ephemeral")

    def driver(self, pool: PoolPlan, report: Report) -> Driver:
        machine = pool.machine
        remedy = (
            "Use images built for an older CUDA." if machine.grid else "Set `driver: operator` to choose one."
        )
        if pool.spec.driver_version:
            message = "AKS chooses the node image and its driver, so `driverVersion` would be ignored."
            fix = "Remove it." if machine.grid else "Remove it, or pin the driver with `driver: operator`."
            report.error("driver-pin-ignored", "driverVersion", message, fix)
        # Node images of August 2026. Source: Azure/AgentBaker, parts/common/components.json.
        if machine.grid:
            return Driver("AKS's GRID driver", 595 if machine.gpu.name == "rtx-pro-6000" else 570, remedy)
        return Driver("AKS's driver", None if machine.unconfirmed or pool.spec.shape else 580, remedy)

    def marks(self, pool: PoolPlan) -> Marks:
        spot = pool.purchase is Purchase.SPOT
        region, in_zones = pool.cluster.location, pool.spec.zones
        sets = {
            "topology.kubernetes.io/region": region,
            "topology.kubernetes.io/zone": f"{region}-{in_zones[0]}" if len(in_zones) == 1 else None,
            "accelerator": "nvidia",
            "kubernetes.azure.com/accelerator": "nvidia",
            "kubernetes.azure.com/mode": "user",
            "kubernetes.azure.com/os-sku": OS_SKUS[pool.os],
            "kubernetes.azure.com/priority": "spot" if spot else "regular",
            SPOT_KEY: None,
            **dict.fromkeys(
                ("agentpool", "kubernetes.azure.com/agentpool") if pool.spec.cloud_name else (),
                pool.spec.cloud_name,
            ),
        }
        # An update that left out AKS's spot label and taint would ask for their removal.
        return Marks(
            _reserved, sets, {SPOT_KEY: "spot"} if spot else {}, [Taint(SPOT_KEY, "spot")] if spot else []
        )

    def resources(self, pool: PoolPlan, report: Report) -> Sequence[Resource]:
        if pool.software.toolkit is Owner.CLOUD:
            whole = "whole GPUs, one to a machine" if pool.spec.mig else "machines with one GPU"
            check_isolation(pool, f"Keep the pool to one tenant, or use {whole}.", report)
        return [Resource(POOL, AGENT_POOL, agent_pool(pool, report))]

    def finish(self, pool: PoolPlan, report: Report) -> PoolPlan:
        inputs = pool.resource.inputs
        if pool.spec.overrides and pool.is_ours_to_make:
            check_overrides(pool, report)
        if (
            at(inputs, "securityProfile.enableSecureBoot")
            and pool.os == "ubuntu"
            and pool.spec.driver != "external"
        ):
            report_unsigned_driver("`os: azure-linux`", report)
        surge = re.fullmatch(r"([0-9]{1,4})(%?)", str(at(inputs, "upgradeSettings.maxSurge") or 0))
        nodes = int(surge[1]) if surge else 1
        return pool._replace(surge=math.ceil(nodes * pool.max_nodes / 100) if surge and surge[2] else nodes)

    def operator_values(self, installs_driver: bool) -> Mapping[str, Any]:
        if installs_driver:
            return {}
        return {**CLOUD_TOOLKIT, "operator": {"runtimeClass": "nvidia-container-runtime"}}


def _reserved(key: str) -> bool:
    if key.startswith(("node.kubernetes.io/", "kubelet.kubernetes.io/")):
        return False  # the kubelet may set these, and AKS's own docs do
    return key in LEGACY_LABELS or in_domain(key, "kubernetes.azure.com", "kubernetes.io", "k8s.io")


CLOUD = Aks()
