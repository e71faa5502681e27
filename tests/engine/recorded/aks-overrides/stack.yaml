config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: aks
    name: research
    location: westeurope
    resourceGroup: research-rg
    operator: install
  gpupools:pools:
    named:
      gpu: t4
      overrides:
        scaleSetEvictionPolicy: Deallocate
        spotMaxPrice: 2.5
        osDiskType: Ephemeral
        osDiskSizeGB: 150
        kubeletDiskType: Temporary
        maxPods: 60
        vnetSubnetID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/lab/subnets/nodes
        podSubnetID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/lab/subnets/pods
        osType: Linux
        type: VirtualMachines
        capacityReservationGroupID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/capacityReservationGroups/gpu
        proximityPlacementGroupID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/proximityPlacementGroups/gpu
        hostGroupID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/hostGroups/gpu
        kubeletConfig:
          cpuManagerPolicy: static
          allowedUnsafeSysctls:
          - net.*
          - kernel.msg*
        linuxOSConfig:
          sysctls:
            vmMaxMapCount: 262144
          transparentHugePageDefrag: never
        enableEncryptionAtHost: true
        enableUltraSSD: true
        enableNodePublicIP: true
        nodePublicIPPrefixID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/publicIPPrefixes/gpu
        creationData:
          sourceResourceId: /subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/snapshots/gpu
        networkProfile:
          nodePublicIPTags:
          - ipTagType: RoutingPreference
            tag: Internet
      maxNodes: 2
    others:
      gpu: t4
      overrides:
        messageOfTheDay: aGVsbG8=
        workloadRuntime: OCIContainer
        podIPAllocationMode: StaticBlock
        enableFIPS: true
        securityProfile:
          enableVTPM: true
        networkProfile:
          allowedHostPorts:
          - portStart: 80
            portEnd: 81
            protocol: TCP
        scaleDownMode: Deallocate
      maxNodes: 2
    key0:
      gpu: t4
      machine: Standard_NC8as_T4_v3
      maxNodes: 2
    key1:
      gpu: a100-80gb
      mig: 1g.10gb
      maxNodes: 2
    key2:
      gpu: t4
      driver: operator
      maxNodes: 2
    key3:
      gpu: t4
      spot: true
      maxNodes: 2
    key4:
      gpu: t4
      zones:
      - '2'
      - '1'
      maxNodes: 2
    key5:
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
        messageOfTheDay: aGVsbG8=
        workloadRuntime: OCIContainer
        podIPAllocationMode: StaticBlock
        enableFIPS: true
        securityProfile:
          enableVTPM: true
        networkProfile:
          allowedHostPorts:
          - portStart: 80
            portEnd: 81
            protocol: TCP
        scaleDownMode: Deallocate
      maxNodes: 2
    released:
      gpu: t4
      cloudName: georele67qp7
      manage: false
      maxNodes: 2
    renamed:
      gpu: t4
      renamedFrom: old
      maxNodes: 2
