"""The pools of real_pools.yaml, as programs."""

from pathlib import Path

import yaml

from tests.support.plans import values

DECLARED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
CLOUDS = ("aks", "gke", "eks")


def real_pools_program(cloud):
    """All of one cloud's pools, retired or not, in a hub for each location."""
    pools = {}
    for number, case in enumerate(DECLARED):
        if case["cloud"] == cloud:
            pools.setdefault(case["location"], {})[f"pool{number}"] = case["pool"] | case.get("insist", {})
    hubs = {
        location: values(cloud, hub=location, cluster={"location": location}, pools=there)
        for location, there in pools.items()
    }
    return f"from gpupools import GpuHub\nfor name, args in {hubs!r}.items(): GpuHub(name, args)"
