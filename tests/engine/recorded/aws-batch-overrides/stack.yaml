config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: aws-batch
    name: research
    location: us-west-2
    subnets:
    - subnet-0a1b2c3d4e5f60001
    - subnet-0a1b2c3d4e5f60002
  gpupools:pools:
    named:
      gpu: t4
      overrides:
        computeResources:
          placementGroup: near
          spotIamFleetRole: arn:aws:iam::123456789012:role/fleet
      maxNodes: 2
    others:
      gpu: t4
      overrides:
        computeResources:
          ec2KeyPair: lab
          securityGroupIds:
          - sg-0123456789abcdef0
        updatePolicy:
          jobExecutionTimeoutMinutes: 60
      maxNodes: 2
    key3:
      gpu: t4
      generation: '2'
      maxNodes: 2
    key4:
      gpu: t4
      imageRelease: ami-0123456789abcdef0
      maxNodes: 2
    renamed:
      gpu: t4
      renamedFrom: old
      maxNodes: 2
