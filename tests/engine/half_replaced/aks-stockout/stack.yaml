config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: aks
    name: research
    location: westeurope
    resourceGroup: research-rg
  gpupools:pools:
    t4:
      gpu: t4
      maxNodes: 4
      spot: true
