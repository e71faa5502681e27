config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: eks
    name: research
    location: us-west-2
    subnets:
    - subnet-0a1b2c3d4e5f60001
    - subnet-0a1b2c3d4e5f60002
    autoscaler: true
    operator: install
  gpupools:pools:
    named:
      gpu: t4
      overrides:
        nodeRoleArn: arn:aws:iam::123456789012:role/nodes
        subnetIds:
        - subnet-0fffffffffffffff1
        - subnet-0fffffffffffffff0
        instanceTypes:
        - g4dn.xlarge
        - g4dn.2xlarge
      maxNodes: 2
    others:
      gpu: t4
      overrides:
        launchTemplate:
          vpcSecurityGroupIds:
          - sg-0123456789abcdef0
          placement:
            groupName: near
        nodeRepairConfig:
          enabled: true
        version: '1.34'
      maxNodes: 2
    key0:
      gpu: t4
      os: bottlerocket
      overrides:
        amiType: BOTTLEROCKET_x86_64_NVIDIA_FIPS
      maxNodes: 2
    key1:
      gpu: t4
      spot: true
      maxNodes: 2
    key4:
      gpu: t4
      diskGb: 200
      maxNodes: 2
    key5:
      gpu: t4
      generation: '2'
      maxNodes: 2
    operated:
      gpu: t4
      devicePlugin: operator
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
        launchTemplate:
          vpcSecurityGroupIds:
          - sg-0123456789abcdef0
          placement:
            groupName: near
        nodeRepairConfig:
          enabled: true
        version: '1.34'
      maxNodes: 2
    released:
      gpu: t4
      cloudName: geo-released-gajxr
      manage: false
      maxNodes: 2
    renamed:
      gpu: t4
      renamedFrom: old
      maxNodes: 2
