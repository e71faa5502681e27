config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: azure-batch
    name: research
    location: westeurope
    resourceGroup: research-rg
  gpupools:pools:
    t4:
      gpu: t4
      maxNodes: 4
      generation: '2'
