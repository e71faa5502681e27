# Pools that 2i2c, Nebari and the Planetary Computer declared in their public repositories, restated in a
# stack file's keys. `retired` marks those whose hardware is gone, and `insist` has the keys that
# deploy such a pool all the same.
- source: 2i2c-org/infrastructure@f603deb98
  cloud: aks
  location: westeurope
  pool: {"machine": "Standard_NC16as_T4_v3", "gpuCount": 1, "minNodes": 0, "maxNodes": 20, "diskGb": 200, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "hub.jupyter.org/node-size": "Standard_NC16as_T4_v3"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "sku=gpu:NoSchedule"]}
- source: 2i2c-org/infrastructure@152b7a542
  cloud: aks
  location: westeurope
  retired: true
  insist: {"ignore": ["machine-retired"]}
  pool: {"machine": "Standard_NC24s_v3", "gpuCount": 4, "minNodes": 0, "maxNodes": 20, "diskGb": 200, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "hub.jupyter.org/node-size": "Standard_NC24s_v3", "hub.jupyter.org/sku": "gpu"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@152b7a542
  cloud: aks
  location: westeurope
  retired: true
  insist: {"ignore": ["machine-retired"]}
  pool: {"machine": "Standard_NC24s_v3", "gpuCount": 4, "minNodes": 0, "maxNodes": 20, "diskGb": 200, "labels": {"k8s.dask.org/node-purpose": "worker", "hub.jupyter.org/node-size": "Standard_NC24s_v3", "hub.jupyter.org/sku": "gpu"}, "taints": ["k8s.dask.org_dedicated=worker:NoSchedule"]}
- source: microsoft/planetary-computer-hub@f59a68e
  cloud: aks
  location: westeurope
  pool: {"machine": "Standard_NC4as_T4_v3", "gpuCount": 1, "minNodes": 0, "maxNodes": 25, "labels": {"hub.jupyter.org/node-purpose": "user", "hub.jupyter.org/pool-name": "user-alpha-pool", "pc.microsoft.com/userkind": "gpu"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: microsoft/planetary-computer-hub@408269d
  cloud: aks
  location: westeurope
  pool: {"machine": "Standard_NC4as_T4_v3", "gpuCount": 1, "minNodes": 0, "maxNodes": 25, "spot": true, "labels": {"k8s.dask.org/dedicated": "worker", "pc.microsoft.com/workerkind": "gpu"}}
- source: 2i2c-org/infrastructure@96ed6c509
  cloud: gke
  location: us-central1
  retired: true
  insist: {"shape": {"gpu": "k80", "vcpus": 8, "memoryGib": 30, "accelerator": "nvidia-tesla-k80"}, "ignore": ["driver-too-new"]}
  pool: {"machine": "n1-standard-8", "gpu": "nvidia-tesla-k80", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-c"], "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@68194988b
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-standard-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-c"], "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@58281cece
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-standard-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@62796af82
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 20, "zones": ["us-central1-b"], "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@3643627d4
  cloud: gke
  location: southamerica-east1
  pool: {"machine": "n1-highmem-4", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 20, "zones": ["southamerica-east1-c"], "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@3f083d407
  cloud: gke
  location: southamerica-east1
  pool: {"machine": "n1-highmem-16", "gpu": "nvidia-tesla-t4", "gpuCount": 4, "minNodes": 0, "maxNodes": 20, "zones": ["southamerica-east1-c"], "diskGb": 400, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@2d34dd57c
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 16, "zones": ["us-central1-b"], "diskGb": 100, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@90d0be70f
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-4", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 16, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "timeSlicing": 2, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9e914ea1f
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-4", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 30, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "timeSlicing": 2, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@cfdc2b09b
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 20, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 120, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 20, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 30, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 200, "timeSlicing": 2, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-standard-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: gke
  location: us-central1
  pool: {"machine": "a2-highgpu-1g", "gpu": "nvidia-tesla-a100", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-highmem-8", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"], "diskGb": 100, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: nebari-dev/nebari@4c700b524
  cloud: gke
  location: us-central1
  retired: true
  insist: {"shape": {"gpu": "k80", "vcpus": 8, "memoryGib": 30, "accelerator": "nvidia-tesla-k80"}, "ignore": ["driver-too-new"]}
  pool: {"machine": "n1-standard-8", "gpu": "nvidia-tesla-k80", "gpuCount": 1, "minNodes": 0, "maxNodes": 5, "zones": ["us-central1-c"]}
- source: nebari-dev/nebari@1ef6a619c
  cloud: gke
  location: us-central1
  pool: {"machine": "n1-standard-16", "gpu": "nvidia-tesla-t4", "gpuCount": 1, "minNodes": 0, "maxNodes": 2}
- source: 2i2c-org/infrastructure@9975538b2
  cloud: eks
  location: us-west-2
  retired: true
  insist: {"shape": {"gpu": "k80", "vcpus": 4, "memoryGib": 61}, "ignore": ["driver-too-new"]}
  pool: {"machine": "p2.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2b"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "p2.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@c52af8103
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2b"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@5f14abb1d
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.4xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.4xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=:NoSchedule"]}
- source: 2i2c-org/infrastructure@ee47cb4e3
  cloud: eks
  location: us-east-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-east-2b"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@e36de567e
  cloud: eks
  location: us-east-1
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-east-1a", "us-east-1b", "us-east-1c"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@392979ce3
  cloud: eks
  location: us-east-2
  pool: {"machine": "g4dn.2xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-east-2a", "us-east-2b", "us-east-2c"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.2xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule"]}
- source: 2i2c-org/infrastructure@bdbca317d
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@3c38ad848
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"2i2c/hub-name": "prod", "hub.jupyter.org/node-purpose": "user", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@60a9c7453
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"2i2c/has-gpu": "true"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@e751622fe
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@f17f77f11
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.4xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 500, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.4xlarge"}, "taints": ["hub.jupyter.org/dedicated=user:NoSchedule", "hub.jupyter.org_dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@529c05666
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 140, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "hub-a", "2i2c/node-group-generation": "c", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 80, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "2i2c/node-group-generation": "g", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: eks
  location: us-east-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-east-2a", "us-east-2b", "us-east-2c"], "diskGb": 160, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "2i2c/node-group-generation": "e", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 200, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "2i2c/node-group-generation": "d", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 55, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "hub-a", "2i2c/node-group-generation": "h", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: 2i2c-org/infrastructure@9ad7cd0fc
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.xlarge", "gpuCount": 1, "minNodes": 0, "maxNodes": 100, "zones": ["us-west-2a", "us-west-2b", "us-west-2c"], "diskGb": 480, "labels": {"2i2c/has-gpu": "true", "2i2c/hub-name": "prod", "2i2c/node-group-generation": "a", "hub.jupyter.org/node-purpose": "user", "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4", "k8s.dask.org/node-purpose": "scheduler", "node.kubernetes.io/instance-type": "g4dn.xlarge"}, "taints": ["hub.jupyter.org_dedicated=user:NoSchedule", "hub.jupyter.org/dedicated=user:NoSchedule", "nvidia.com/gpu=present:NoSchedule"]}
- source: nebari-dev/nebari@4c700b524
  cloud: eks
  location: us-west-2
  pool: {"machine": "g4dn.2xlarge", "gpuCount": 1, "minNodes": 1, "maxNodes": 5}
