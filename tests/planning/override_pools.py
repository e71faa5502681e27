"""Pools that set each input of a name: through `overrides`, or through its key where the path is owned."""

GROUP = "/subscriptions/s/resourceGroups/g/providers/Microsoft"
SUBNET = f"{GROUP}.Network/virtualNetworks/lab/subnets"
ENABLED = {"enabled": True}
A100 = {"gpu": "a100-80gb"}
GENERATION = {"generation": "2"}

# By path, a value to override it with.
NAMING = {
    "aks": {
        "scaleSetEvictionPolicy": "Deallocate",
        "spotMaxPrice": 2.5,
        "osDiskType": "Ephemeral",
        "osDiskSizeGB": 150,
        "kubeletDiskType": "Temporary",
        "maxPods": 60,
        "vnetSubnetID": f"{SUBNET}/nodes",
        "podSubnetID": f"{SUBNET}/pods",
        "osType": "Linux",
        "type": "VirtualMachines",
        "capacityReservationGroupID": f"{GROUP}.Compute/capacityReservationGroups/gpu",
        "proximityPlacementGroupID": f"{GROUP}.Compute/proximityPlacementGroups/gpu",
        "hostGroupID": f"{GROUP}.Compute/hostGroups/gpu",
        "kubeletConfig": {"cpuManagerPolicy": "static", "allowedUnsafeSysctls": ["net.*", "kernel.msg*"]},
        "linuxOSConfig": {"sysctls": {"vmMaxMapCount": 262144}, "transparentHugePageDefrag": "never"},
        "enableEncryptionAtHost": True,
        "enableUltraSSD": True,
        "enableNodePublicIP": True,
        "nodePublicIPPrefixID": f"{GROUP}.Network/publicIPPrefixes/gpu",
        "creationData": {"sourceResourceId": f"{GROUP}.ContainerService/snapshots/gpu"},
        "networkProfile.nodePublicIPTags": [{"ipTagType": "RoutingPreference", "tag": "Internet"}],
    },
    "gke": {
        "maxPodsPerNode": 32,
        "placementPolicy": {"type": "COMPACT", "policyName": "near"},
        "queuedProvisioning": ENABLED,
        "bestEffortProvisioning": {"enabled": True, "minProvisionNodes": 1},
        "networkConfig.subnetwork": "gpu",
        "networkConfig.createPodRange": True,
        "networkConfig.podRange": "pods",
        "networkConfig.podIpv4CidrBlock": "10.8.0.0/16",
        "networkConfig.podCidrOverprovisionConfig": {"disabled": True},
        "networkConfig.acceleratorNetworkProfile": "auto",
        "networkConfig.additionalNodeNetworkConfigs": [{"network": "fast", "subnetwork": "fast"}],
        "networkConfig.additionalPodNetworkConfigs": [{"subnetwork": "fast", "secondaryPodRange": "pods"}],
        "nodeConfig.preemptible": True,
        "nodeConfig.maxRunDuration": "3600s",
        "nodeConfig.reservationAffinity": {"consumeReservationType": "NO_RESERVATION"},
        "nodeConfig.ephemeralStorageLocalSsdConfig": {"localSsdCount": 2},
        "nodeConfig.localNvmeSsdBlockConfig": {"localSsdCount": 1},
        "nodeConfig.localSsdCount": 1,
        "nodeConfig.localSsdEncryptionMode": "STANDARD_ENCRYPTION",
        "nodeConfig.serviceAccount": "nodes@geo-lab.iam.gserviceaccount.com",
        "nodeConfig.oauthScopes": ["storage-ro", "logging-write"],
        "nodeConfig.metadata": {"disable-legacy-endpoints": "true", "Team_Name": "geo"},
        "nodeConfig.shieldedInstanceConfig": {"enableSecureBoot": True},
        "nodeConfig.bootDiskKmsKey": "projects/geo-lab/locations/us/keyRings/a/cryptoKeys/b",
        "nodeConfig.minCpuPlatform": "Intel Skylake",
        "nodeConfig.nodeGroup": "sole",
        "nodeConfig.soleTenantConfig": {"nodeAffinities": [{"key": "a", "operator": "IN", "values": ["b"]}]},
        "nodeConfig.sandboxConfig": {"type": "GVISOR"},
        "nodeConfig.secondaryBootDisks": [{"diskImage": "cuda", "mode": "CONTAINER_IMAGE_CACHE"}],
        "nodeConfig.advancedMachineFeatures": {"threadsPerCore": 1},
        "nodeConfig.enableConfidentialStorage": True,
        "nodeConfig.hostMaintenancePolicy": {"maintenanceInterval": "PERIODIC"},
    },
    "eks": {
        "nodeRoleArn": "arn:aws:iam::123456789012:role/nodes",
        "subnetIds": ["subnet-0fffffffffffffff1", "subnet-0fffffffffffffff0"],
        "instanceTypes": ["g4dn.xlarge", "g4dn.2xlarge"],
    },
    "aws-batch": {
        "computeResources.placementGroup": "near",
        "computeResources.spotIamFleetRole": "arn:aws:iam::123456789012:role/fleet",
    },
    "azure-batch": {
        "deploymentConfiguration": {
            "virtualMachineConfiguration": {"dataDisks": [{"lun": 0, "diskSizeGB": 64}]}
        },
        "networkConfiguration": {"subnetId": f"{SUBNET}/nodes"},
        "mountConfiguration": [
            {"nfsMountConfiguration": {"source": "nfs:/data", "relativeMountPath": "data"}}
        ],
        "userAccounts": [{"name": "lab", "password": "not-a-password"}],
        "displayName": "Training",
        "interNodeCommunication": "Enabled",
        "taskSchedulingPolicy": {"nodeFillType": "Pack"},
        "targetNodeCommunicationMode": "Simplified",
        "resourceTags": {"team": "geo"},
        "upgradePolicy": {"mode": "manual"},
        "applicationLicenses": ["maya"],
    },
}

# Overrides that are no part of the name, though some replace the pool.
NOT_NAMING = {
    "aks": {
        "messageOfTheDay": "aGVsbG8=",
        "workloadRuntime": "OCIContainer",
        "podIPAllocationMode": "StaticBlock",
        "enableFIPS": True,
        "securityProfile": {"enableVTPM": True},
        "networkProfile.allowedHostPorts": [{"portStart": 80, "portEnd": 81, "protocol": "TCP"}],
        "scaleDownMode": "Deallocate",
    },
    "gke": {
        "nodeConfig.ephemeralStorageConfig": {"localSsdCount": 1},
        "nodeConfig.gpudirectStrategy": "RDMA",
        "nodeConfig.confidentialNodes": {"enabled": True, "confidentialInstanceType": "TDX"},
        "nodeConfig.kubeletConfig": {"cpuManagerPolicy": "static"},
        "nodeConfig.gvnic": ENABLED,
        "nodeConfig.loggingVariant": "MAX_THROUGHPUT",
        "nodeConfig.tags": ["gpu"],
        "networkConfig.enablePrivateNodes": True,
    },
    "eks": {
        "launchTemplate.vpcSecurityGroupIds": ["sg-0123456789abcdef0"],
        "launchTemplate.placement": {"groupName": "near"},
        "nodeRepairConfig": ENABLED,
        "version": "1.34",
    },
    "aws-batch": {
        "computeResources.ec2KeyPair": "lab",
        "computeResources.securityGroupIds": ["sg-0123456789abcdef0"],
        "updatePolicy.jobExecutionTimeoutMinutes": 60,
    },
    "azure-batch": {
        "applicationPackages": [{"id": f"{GROUP}.Batch/batchAccounts/research/applications/train"}],
        "metadata": [{"name": "team", "value": "geo"}],
        "startTask.commandLine": "true",
    },
}

# By path, the keys of a pool that sets it, where an override alone may not.
BY_KEY = {
    "aks": {
        "vmSize": {"machine": "Standard_NC8as_T4_v3"},
        "gpuInstanceProfile": A100 | {"mig": "1g.10gb"},
        "gpuProfile.driver": {"driver": "operator"},
        "scaleSetPriority": {"spot": True},
        "availabilityZones": {"zones": ["2", "1"]},
        "tags.gpupools-generation": GENERATION,
    },
    "gke": {
        "nodeConfig.guestAccelerators": {"timeSlicing": 2, "driver": "installer"},
        "nodeConfig.spot": {"spot": True},
        "nodeConfig.flexStart": {"gpu": "l4", "flexStart": True},
        "nodeConfig.resourceLabels.gpupools-generation": GENERATION,
    },
    "eks": {
        "amiType": {"os": "bottlerocket", "overrides": {"amiType": "BOTTLEROCKET_x86_64_NVIDIA_FIPS"}},
        "capacityType": {"spot": True},
        "diskSize": {"overrides": {"diskSize": 200}, "ignore": ["override-conflict"]},
        "remoteAccess": {
            "overrides": {"remoteAccess": {"ec2SshKey": "lab"}},
            "ignore": ["override-conflict"],
        },
        "launchTemplate.id": {"diskGb": 200},
        "tags.gpupools-generation": GENERATION,
    },
    "aws-batch": {
        "region": {},
        "type": {},
        "tags.gpupools-cluster": {},
        "tags.gpupools-generation": GENERATION,
        "computeResources.ec2Configurations": {"imageRelease": "ami-0123456789abcdef0"},
    },
    "azure-batch": {
        "vmSize": {"machine": "Standard_NC8as_T4_v3"},
        "taskSlotsPerNode": {"gpuCount": 4},
        "tags.gpupools-generation": GENERATION,
        "tags.gpupools-driver": {"driverVersion": "580.126.20"},
    },
}


def nested(by_path):
    tree = {}
    for path, value in by_path.items():
        *parents, last = path.split(".")
        place = tree
        for step in parents:
            place = place.setdefault(step, {})
        place[last] = value
    return tree


def overriding(by_path, **keys):
    return {"gpu": "t4", **keys, "overrides": nested(by_path)}
