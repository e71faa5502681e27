"""
What a change to each argument of a node group, or of its launch template, does.

Sources: hashicorp/terraform-provider-aws, node_group.go and ec2_launch_template.go, and EKS's API reference.
"""

from gpupools.clouds.effects import EffectTable, paths
from gpupools.model.plan import GENERATION_TAG

NODE_GROUP_EFFECTS = EffectTable(
    replace=(
        *paths(
            """nodeGroupNamePrefix nodeRoleArn subnetIds amiType instanceTypes capacityType diskSize
            remoteAccess launchTemplate.id launchTemplate.name"""
        ),
        f"tags.{GENERATION_TAG}",
    ),
    roll=paths("releaseVersion version launchTemplate.version"),
    in_place=(
        *paths("labels taints tags forceUpdateVersion"),
        *paths("minSize maxSize desiredSize", below="scalingConfig"),
        *paths("maxUnavailable maxUnavailablePercentage updateStrategy", below="updateConfig"),
        *paths(
            """enabled maxParallelNodesRepairedCount maxParallelNodesRepairedPercentage
            maxUnhealthyNodeThresholdCount maxUnhealthyNodeThresholdPercentage nodeRepairConfigOverrides""",
            below="nodeRepairConfig",
        ),
        *paths("minSize maxGroupPreparedCapacity poolState reuseOnScaleIn", below="warmPoolConfig"),
    ),
)

# These make another template, with another id.
TEMPLATE_IDENTITY = paths("name namePrefix region")
# These make a new version of the template, and the pool follows the latest.
TEMPLATE_VERSION = paths(
    """blockDeviceMappings capacityReservationSpecification cpuOptions creditSpecification description
    disableApiStop disableApiTermination ebsOptimized enclaveOptions hibernationOptions iamInstanceProfile
    imageId instanceInitiatedShutdownBehavior instanceMarketOptions instanceRequirements instanceType kernelId
    keyName licenseSpecifications maintenanceOptions metadataOptions monitoring networkInterfaces
    networkPerformanceOptions placement privateDnsNameOptions ramDiskId secondaryInterfaces securityGroupNames
    tagSpecifications userData vpcSecurityGroupIds"""
)
TEMPLATE_EFFECTS = EffectTable(
    replace=TEMPLATE_IDENTITY,
    roll=TEMPLATE_VERSION,
    in_place=paths("tags defaultVersion updateDefaultVersion"),
)
