"""An Azure Batch pool is one resource, and little of it can change while it has nodes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from gpupools.clouds.aks.agent_pool import TAG_KEYS, TAG_VALUES
from gpupools.clouds.aks.rules import CLUSTER_FORMS
from gpupools.clouds.azure_batch.autoscale import scale_settings
from gpupools.clouds.azure_batch.effects import DRIVER_TAG, POOL_EFFECTS
from gpupools.clouds.azure_batch.software import (
    NODE_AGENT,
    PLAIN_IMAGE,
    NodeSoftware,
    check_software,
    node_software,
)
from gpupools.clouds.azure_batch.start_task import command_line, start_task
from gpupools.clouds.batch.pools import POOL_KEYS, check_machine
from gpupools.clouds.checks import Form, check_cluster_fields, check_tags, disk_size, disk_type
from gpupools.clouds.cloud import Cloud, forwarded
from gpupools.model.finding import Refusal, Report
from gpupools.model.machine import Machine, Purchase
from gpupools.model.names import NameRule
from gpupools.model.plan import GENERATION_TAG, PoolPlan
from gpupools.model.resource import POOL, Resource
from gpupools.model.spec import HubSpec
from gpupools.model.tree import at, given, put

BATCH_POOL = "azure-native:batch:Pool"
MACHINES = "deploymentConfiguration.virtualMachineConfiguration"
OWN_IMAGE_KEYS = ("id", "sharedGalleryImageId", "communityGalleryImageId")
ACCOUNT_NAME = Form(r"[a-z0-9]{3,24}", "the Batch account's name: 3 to 24 lower-case letters and digits")
DISK_SIZES = (64, 128, 2048)  # the HPC image's own size, the default and the most
DISK_TYPES = ("Premium_LRS", "StandardSSD_LRS", "Standard_LRS")


class AzureBatch(Cloud):
    name = "azure-batch"
    title = "Azure Batch"
    vendor = "azure"
    package = "azure-native"
    extra = "azure"
    pool_keys = POOL_KEYS | {"driver_version", "cloud_name", "manage"}
    required_cluster_keys = frozenset({"cloud", "name", "location", "resource_group"})
    cluster_keys = required_cluster_keys | {"subscription"}
    systems = ("ubuntu",)
    purchases = (Purchase.ON_DEMAND, Purchase.SPOT)
    names = NameRule(r"[-_0-9A-Za-z]+", 64, "up to 64 letters, digits, - and _")

    pool_type = BATCH_POOL
    name_path = "poolName"
    cluster_paths = ("resourceGroupName", "accountName")
    arguments = frozenset(
        """poolName resourceGroupName accountName applicationLicenses applicationPackages certificates
        deploymentConfiguration displayName identity interNodeCommunication metadata mountConfiguration
        networkConfiguration resourceTags scaleSettings startTask tags targetNodeCommunicationMode
        taskSchedulingPolicy taskSlotsPerNode upgradePolicy userAccounts vmSize""".split()
    )
    named_by = (
        *"""vmSize deploymentConfiguration networkConfiguration mountConfiguration userAccounts displayName
        interNodeCommunication taskSchedulingPolicy taskSlotsPerNode targetNodeCommunicationMode resourceTags
        upgradePolicy applicationLicenses""".split(),
        f"tags.{GENERATION_TAG}",
        f"tags.{DRIVER_TAG}",
    )
    effects = MappingProxyType({BATCH_POOL: POOL_EFFECTS})
    replace_on_changes = POOL_EFFECTS.replace  # the provider knows of none
    owned = MappingProxyType(
        {"vmSize": "machine", "scaleSettings": "maxNodes", "taskSlotsPerNode": "gpuCount"}
    )

    def check_cluster(self, hub: HubSpec, report: Report) -> None:
        check_cluster_fields(hub, {**CLUSTER_FORMS, "name": ACCOUNT_NAME}, report)

    def refuses(self, machine: Machine) -> str | None:
        if machine.arch != "amd64":
            return "it has no NVIDIA image for Arm"
        if machine.name.lower().startswith("standard_ncc"):
            return "its NVIDIA images do not boot confidential machines"
        return None

    def design(self, pool: PoolPlan, report: Report) -> PoolPlan:
        check_machine(self, pool, report)
        check_software(pool, report)
        software = node_software(pool)
        pool = pool._replace(
            disk_gb=disk_size(pool.spec, self.title, DISK_SIZES, report),
            disk_type=disk_type(pool, DISK_TYPES, report),
        )
        tags = {**pool.tags, **({DRIVER_TAG: software.install.version} if software.install else {})}
        check_tags(tags, TAG_KEYS, TAG_VALUES, 50, report)
        machines = given(
            imageReference=software.image,
            nodeAgentSkuId=NODE_AGENT,
            extensions=software.extensions,
            osDisk={"diskSizeGB": pool.disk_gb, "managedDisk": {"storageAccountType": pool.disk_type}},
        )
        inputs = {
            "resourceGroupName": forwarded(pool.hub, "resource_group"),
            "accountName": forwarded(pool.hub, "name"),
            "vmSize": pool.machine.name,
            # Batch does not hand out GPUs, so two tasks on one node would meet on the first.
            "taskSlotsPerNode": 1,
            "scaleSettings": scale_settings(pool),
            "startTask": start_task(pool.machine.gpu_count, software),
            "tags": tags,
        }
        return pool._replace(resources=(Resource(POOL, BATCH_POOL, put(inputs, MACHINES, machines)),))

    def finish(self, pool: PoolPlan, report: Report) -> PoolPlan:
        """Keeps the driver and the check for GPUs in force, whatever `overrides` did to them."""
        inputs = pool.resource.inputs
        if at(inputs, "startTask.waitForSuccess") is not True or not at(inputs, "startTask.commandLine"):
            message = (
                "Without a start task that it waits for, a node with no working driver would take tasks."
            )
            fix = "Remove this override. A `commandLine` of your own runs after the check for GPUs."
            raise Refusal("override-conflict", "overrides.startTask", message, fix)
        if at(inputs, f"{MACHINES}.securityProfile.uefiSettings.secureBootEnabled"):
            message = (
                "The NVIDIA driver of these images is unsigned, and Secure Boot would refuse to load it."
            )
            report.error("secure-boot-unsigned", "overrides", message, "Turn Secure Boot off.")
        if own := at(pool.spec.overrides, "startTask.commandLine"):
            both = command_line(pool.machine.gpu_count, node_software(pool), then=own)
            inputs = put(inputs, "startTask.commandLine", both)
        if pool.spec.overrides:
            inputs = put(inputs, MACHINES, _mended(at(inputs, MACHINES), node_software(pool), report))
        return pool._replace(resources=(pool.resource._replace(inputs=inputs),))

    def outputs(self, pool: PoolPlan) -> Mapping[str, Any]:
        return {"poolId": pool.cloud_name}


def _mended(machines: Any, software: NodeSoftware, report: Report) -> dict[str, Any]:
    image, theirs = at(machines, "imageReference"), at(machines, "extensions") or []
    if not (isinstance(image, Mapping) and isinstance(theirs, list)):
        message = "This override would take the pool's image or its driver away."
        fix = "Keep `imageReference` a map, and `extensions` a list."
        raise Refusal("override-conflict", f"overrides.{MACHINES}", message, fix)
    mended = dict(machines)
    own = [key for key in OWN_IMAGE_KEYS if at(image, key)]
    if own:  # Azure takes an image of one's own only without the marketplace's keys
        mended["imageReference"] = {key: at(image, key) for key in own}
    elif at(machines, "containerConfiguration") and at(image, "offer") == PLAIN_IMAGE["offer"]:
        message = "This size or pin runs plain Ubuntu, which has no container runtime for GPUs."
        fix = "Run tasks on the host, use a size on the HPC image, or override `imageReference` with yours."
        report.error("override-conflict", f"overrides.{MACHINES}.containerConfiguration", message, fix)
    if software.extensions:  # a list replaces ours whole
        types = [at(extension, "type") for extension in theirs]
        mended["extensions"] = [*(ours for ours in software.extensions if ours["type"] not in types), *theirs]
    return mended


CLOUD = AzureBatch()
