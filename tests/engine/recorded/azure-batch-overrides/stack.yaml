config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: azure-batch
    name: research
    location: westeurope
    resourceGroup: research-rg
  gpupools:pools:
    named:
      gpu: t4
      overrides:
        deploymentConfiguration:
          virtualMachineConfiguration:
            dataDisks:
            - lun: 0
              diskSizeGB: 64
        networkConfiguration:
          subnetId: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/lab/subnets/nodes
        mountConfiguration:
        - nfsMountConfiguration:
            source: nfs:/data
            relativeMountPath: data
        userAccounts:
        - name: lab
          password: not-a-password
        displayName: Training
        interNodeCommunication: Enabled
        taskSchedulingPolicy:
          nodeFillType: Pack
        targetNodeCommunicationMode: Simplified
        resourceTags:
          team: geo
        upgradePolicy:
          mode: manual
        applicationLicenses:
        - maya
      maxNodes: 2
    others:
      gpu: t4
      overrides:
        applicationPackages:
        - id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Batch/batchAccounts/research/applications/train
        metadata:
        - name: team
          value: geo
        startTask:
          commandLine: 'true'
      maxNodes: 2
    key0:
      gpu: t4
      machine: Standard_NC8as_T4_v3
      maxNodes: 2
    key1:
      gpu: t4
      gpuCount: 4
      maxNodes: 2
    key2:
      gpu: t4
      generation: '2'
      maxNodes: 2
    key3:
      gpu: t4
      driverVersion: 580.126.20
      maxNodes: 2
    fixed:
      gpu: t4
      cloudName: fixed
      overrides:
        applicationPackages:
        - id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Batch/batchAccounts/research/applications/train
        metadata:
        - name: team
          value: geo
        startTask:
          commandLine: 'true'
      maxNodes: 2
    released:
      gpu: t4
      cloudName: geo-released-xk4gd
      manage: false
      maxNodes: 2
    renamed:
      gpu: t4
      renamedFrom: old
      maxNodes: 2
