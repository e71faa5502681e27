"""On AWS Batch the pool is a compute environment. The image holds the driver, and Batch does the scaling."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from gpupools.catalog.drivers import Driver, check_cuda, check_driver
from gpupools.clouds.aws_batch import job, shared
from gpupools.clouds.aws_batch.effects import ENVIRONMENT_EFFECTS, REPLACE_ON_CHANGES, TEMPLATE_EFFECTS
from gpupools.clouds.batch.pools import POOL_KEYS, check_machine
from gpupools.clouds.checks import Form, check_cluster_fields, disk_size, disk_type
from gpupools.clouds.cloud import Cloud
from gpupools.clouds.eks import node_group
from gpupools.clouds.eks.node_group import LAUNCH_TEMPLATE, TEMPLATE
from gpupools.clouds.eks.rules import CLUSTER_FORMS
from gpupools.model.finding import Refusal, Report
from gpupools.model.machine import Machine, Purchase
from gpupools.model.plan import GENERATION_TAG, PoolPlan
from gpupools.model.resource import POOL, Ref, Resource
from gpupools.model.spec import HubSpec
from gpupools.model.tree import given, put

COMPUTE_ENVIRONMENT = "aws:batch/computeEnvironment:ComputeEnvironment"
CLUSTER_TAG = "gpupools-cluster"
ENVIRONMENT_TAG = "gpupools-environment"  # tells a pool's machines from those of the pool that it replaces
FORMS = {
    **CLUSTER_FORMS,
    "name": Form(
        r"[0-9A-Za-z][-\w]{0,99}", "any name of letters, digits, - and _; nothing need exist under it"
    ),
    "security_groups": Form(r"sg-[-\w]+", "group ids, such as sg-0123456789abcdef0"),
}
DISK_SIZES = (30, 100, 16_384)  # the image's own size, the default and the most
IMAGE_BRANCH = 580  # August 2026. Source: aws/amazon-ecs-ami, NVIDIA_DRIVER_VERSION.


def _below_resources(*keys: str) -> tuple[str, ...]:
    return tuple(f"computeResources.{key}" for key in keys)


class AwsBatch(Cloud):
    name = "aws-batch"
    title = "AWS Batch"
    vendor = "aws"
    package = "aws"
    extra = "aws"
    # No cloud_name: an environment cannot be deleted while its queue uses it, so its replacement comes first.
    pool_keys = POOL_KEYS | {"zones", "job_image"}
    required_cluster_keys = frozenset({"cloud", "name", "location", "subnets"})
    cluster_keys = required_cluster_keys | {"account", "security_groups", "node_role_arn"}
    systems = ("al2023",)
    purchases = (Purchase.ON_DEMAND, Purchase.SPOT)
    names = replace(job.NAMES, length=64)  # Batch derives longer names from it

    pool_type = COMPUTE_ENVIRONMENT
    # No serviceRole: with any but Batch's own, the provider replaces the environment at nearly every edit.
    arguments = frozenset({"name", "region", "type", "state", "computeResources", "updatePolicy", "tags"})
    name_path = "name"
    cluster_paths = ()
    named_by = (
        "region",
        "type",
        *_below_resources("placementGroup", "spotIamFleetRole", "ec2Configurations"),
        f"tags.{GENERATION_TAG}",
        f"tags.{CLUSTER_TAG}",
    )
    effects = MappingProxyType({COMPUTE_ENVIRONMENT: ENVIRONMENT_EFFECTS, LAUNCH_TEMPLATE: TEMPLATE_EFFECTS})
    replace_on_changes = REPLACE_ON_CHANGES
    owned = MappingProxyType(
        {
            **dict.fromkeys(("region", "type"), "gpupools:cluster"),
            **dict.fromkeys(_below_resources("type", "allocationStrategy"), "spot"),
            **dict.fromkeys(_below_resources("minVcpus", "desiredVcpus"), "minNodes"),
            **dict.fromkeys(_below_resources("imageId", "ec2Configurations"), "imageRelease"),
            "computeResources.maxVcpus": "maxNodes",
            "computeResources.instanceTypes": "machine",
            "computeResources.subnets": "zones",
            "computeResources.launchTemplate": "diskGb",
            "computeResources.tags": "tags",
        }
    )

    def check_cluster(self, hub: HubSpec, report: Report) -> None:
        check_cluster_fields(hub, FORMS, report)
        if "name" in hub.outputs:
            message = (
                "On AWS Batch the cluster's name goes into the queues' names, so it cannot be an Output."
            )
            report.refuse(Refusal("cluster-invalid", "cluster.name", message, "Give a plain string."))

    def refuses(self, machine: Machine) -> str | None:
        if machine.arch != "amd64":
            return "it has no NVIDIA image for Arm"
        if machine.name.startswith("p3"):
            return "its current NVIDIA image does not support p3"
        return None

    def design(self, pool: PoolPlan, report: Report) -> PoolPlan:
        check_machine(self, pool, report)
        node_group.check_tags_and_zones(pool, report)
        _check_images(pool, report)
        pool = pool._replace(
            disk_gb=disk_size(pool.spec, self.title, DISK_SIZES, report),
            disk_type=disk_type(pool, ("gp3", "gp2"), report),
        )
        network = tuple(part.role for part in shared.security_group(pool.hub))
        resources = (
            Resource(TEMPLATE, LAUNCH_TEMPLATE, node_group.base_template(pool, "/dev/xvda")),
            Resource(POOL, COMPUTE_ENVIRONMENT, _compute_environment(pool), after=network),
            job.job_queue(pool),
            job.job_definition(pool),
        )
        return pool._replace(resources=resources)

    def finish(self, pool: PoolPlan, report: Report) -> PoolPlan:
        inputs = put(pool.resource.inputs, f"computeResources.tags.{ENVIRONMENT_TAG}", pool.cloud_name)
        resources = (part._replace(inputs=inputs) if part.role == POOL else part for part in pool.resources)
        return pool._replace(resources=tuple(resources))

    def shared(self, hub: HubSpec, pools: Sequence[PoolPlan], report: Report) -> tuple[Resource, ...]:
        return (*shared.instance_profile(hub), *shared.security_group(hub)) if pools else ()

    def outputs(self, pool: PoolPlan) -> Mapping[str, Any]:
        return {"jobQueue": Ref("queue", "name"), "jobDefinition": Ref("job", "name")}


def _compute_environment(pool: PoolPlan) -> dict[str, Any]:
    spot, vcpus = pool.spec.spot, pool.machine.vcpus
    return {
        "region": pool.cluster.location,
        "type": "MANAGED",
        "state": "ENABLED",
        # desiredVcpus is Batch's. It refuses a lower one, so sending any would fail updates of a busy pool.
        "computeResources": {
            "type": "SPOT" if spot else "EC2",
            # With these two an environment can be edited, and spot needs no fleet role.
            "allocationStrategy": "SPOT_PRICE_CAPACITY_OPTIMIZED" if spot else "BEST_FIT_PROGRESSIVE",
            "instanceTypes": [pool.machine.name],
            "minVcpus": pool.min_nodes * vcpus,
            "maxVcpus": pool.max_nodes * vcpus,
            "ec2Configurations": [
                given(imageType="ECS_AL2023_NVIDIA", imageIdOverride=pool.spec.image_release)
            ],
            "launchTemplate": {
                "launchTemplateId": Ref(TEMPLATE, "id"),
                "version": Ref(TEMPLATE, "latestVersion", as_text=True),
            },
            "instanceRole": Ref(shared.PROFILE, "arn"),
            "subnets": node_group.subnets(pool),
            "securityGroupIds": shared.security_group_ids(pool.hub),
            "tags": dict(pool.tags),
        },
        # The longest that the provider lets a job outlive a roll. Batch's default is 30 minutes.
        "updatePolicy": {"terminateJobsOnUpdate": False, "jobExecutionTimeoutMinutes": 360},
        "tags": {**pool.tags, CLUSTER_TAG: pool.cluster.name},
    }


def _check_images(pool: PoolPlan, report: Report) -> None:
    spec, machine = pool.spec, pool.machine
    if spec.image_release and not re.fullmatch(r"ami-[0-9a-f]{8,17}", spec.image_release):
        fix = "Give the id of an ECS GPU image in this region, such as ami-0123456789abcdef0."
        report.error("image-release-invalid", "imageRelease", f"{spec.image_release!r} is no AMI id.", fix)
    if spec.job_image and not re.fullmatch(r"[A-Za-z0-9][-\w.:/@#]{0,254}", spec.job_image, re.ASCII):
        message = f"{spec.job_image!r} cannot name a container image."
        report.error("job-image-invalid", "jobImage", message, f"Write it as {job.DEFAULT_IMAGE}.")
    if spec.image_release:
        driver = Driver("the driver of that imageRelease", None, "")
    else:
        remedy = "Set imageRelease to the id of an ECS GPU image that has such a driver."
        driver = Driver("the ECS image's driver", IMAGE_BRANCH, remedy, key="machine")
    check_driver(machine.gpu, driver, report)
    check_cuda(machine.gpu, spec.cuda, driver, report)
    if machine.fractional:
        message = (
            f"EC2 counts no GPU on {machine.name}, so Batch may never start one for a job that asks for one."
        )
        report.warning("machine-unconfirmed", "machine", message, "Test one job before you rely on it.")


CLOUD = AwsBatch()
