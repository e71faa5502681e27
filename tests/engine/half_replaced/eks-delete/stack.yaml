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
  gpupools:pools:
    t4:
      gpu: t4
      maxNodes: 4
      spot: true
