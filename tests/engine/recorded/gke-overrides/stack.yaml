config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: gke
    name: research
    location: us-central1
    project: geo-lab
    operator: install
  gpupools:pools:
    named:
      gpu: t4
      overrides:
        maxPodsPerNode: 32
        placementPolicy:
          type: COMPACT
          policyName: near
        queuedProvisioning:
          enabled: true
        bestEffortProvisioning:
          enabled: true
          minProvisionNodes: 1
        networkConfig:
          subnetwork: gpu
          createPodRange: true
          podRange: pods
          podIpv4CidrBlock: 10.8.0.0/16
          podCidrOverprovisionConfig:
            disabled: true
          acceleratorNetworkProfile: auto
          additionalNodeNetworkConfigs:
          - network: fast
            subnetwork: fast
          additionalPodNetworkConfigs:
          - subnetwork: fast
            secondaryPodRange: pods
        nodeConfig:
          preemptible: true
          maxRunDuration: 3600s
          reservationAffinity:
            consumeReservationType: NO_RESERVATION
          ephemeralStorageLocalSsdConfig:
            localSsdCount: 2
          localNvmeSsdBlockConfig:
            localSsdCount: 1
          localSsdCount: 1
          localSsdEncryptionMode: STANDARD_ENCRYPTION
          serviceAccount: nodes@geo-lab.iam.gserviceaccount.com
          oauthScopes:
          - storage-ro
          - logging-write
          metadata:
            disable-legacy-endpoints: 'true'
            Team_Name: geo
          shieldedInstanceConfig:
            enableSecureBoot: true
          bootDiskKmsKey: projects/geo-lab/locations/us/keyRings/a/cryptoKeys/b
          minCpuPlatform: Intel Skylake
          nodeGroup: sole
          soleTenantConfig:
            nodeAffinities:
            - key: a
              operator: IN
              values:
              - b
          sandboxConfig:
            type: GVISOR
          secondaryBootDisks:
          - diskImage: cuda
            mode: CONTAINER_IMAGE_CACHE
          advancedMachineFeatures:
            threadsPerCore: 1
          enableConfidentialStorage: true
          hostMaintenancePolicy:
            maintenanceInterval: PERIODIC
      maxNodes: 2
    others:
      gpu: t4
      overrides:
        nodeConfig:
          ephemeralStorageConfig:
            localSsdCount: 1
          gpudirectStrategy: RDMA
          confidentialNodes:
            enabled: true
            confidentialInstanceType: TDX
          kubeletConfig:
            cpuManagerPolicy: static
          gvnic:
            enabled: true
          loggingVariant: MAX_THROUGHPUT
          tags:
          - gpu
        networkConfig:
          enablePrivateNodes: true
      maxNodes: 2
    key0:
      gpu: t4
      timeSlicing: 2
      driver: installer
      maxNodes: 2
    key1:
      gpu: t4
      spot: true
      maxNodes: 2
    key2:
      gpu: l4
      flexStart: true
      maxNodes: 2
    key3:
      gpu: t4
      generation: '2'
      maxNodes: 2
    operated:
      gpu: t4
      driver: operator
      os: ubuntu
      timeSlicing: 2
      maxNodes: 2
    adopted:
      gpu: t4
      cloudName: legacy
      adopt: true
      labels:
        old: 'yes'
      maxNodes: 2
    fixed:
      gpu: t4
      cloudName: fixed
      overrides:
        nodeConfig:
          ephemeralStorageConfig:
            localSsdCount: 1
          gpudirectStrategy: RDMA
          confidentialNodes:
            enabled: true
            confidentialInstanceType: TDX
          kubeletConfig:
            cpuManagerPolicy: static
          gvnic:
            enabled: true
          loggingVariant: MAX_THROUGHPUT
          tags:
          - gpu
        networkConfig:
          enablePrivateNodes: true
      maxNodes: 2
    released:
      gpu: t4
      cloudName: geo-released-tkmuc
      manage: false
      maxNodes: 2
    renamed:
      gpu: t4
      renamedFrom: old
      maxNodes: 2
