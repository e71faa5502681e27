config:
  gpupools:hub: geo
  gpupools:cluster:
    cloud: gke
    name: research
    location: us-central1
    project: geo-lab
  gpupools:pools:
    t4:
      gpu: t4
      maxNodes: 4
      spot: true
