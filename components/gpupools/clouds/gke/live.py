"""What a deployment asks the Google provider."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from gpupools.clouds.kubernetes.kubeconfig import exec_kubeconfig
from gpupools.model.invoker import InvokeFailed, Invoker, LivePool
from gpupools.model.spec import ClusterSpec
from gpupools.model.tree import at, given

# The data source's words for a cluster that does not exist, and the API's.
ABSENT = r"/clusters/[-a-z0-9]+ not found|Error 404: Not found: projects/"


def identity(invoker: Invoker) -> Mapping[str, str]:
    return {
        "project": invoker.call("gcp:organizations/getClientConfig:getClientConfig", {}).get("project", "")
    }


def pools(invoker: Invoker, cluster: ClusterSpec, names: Sequence[str]) -> dict[str, LivePool] | None:
    try:
        reply = _cluster(invoker, cluster)
    except InvokeFailed as failure:
        if failure.means(ABSENT):
            return {}
        raise
    if not reply:
        return None
    return {
        pool["name"]: _live(pool, f"{reply['id']}/nodePools/{pool['name']}")
        for pool in reply.get("nodePools") or ()
        if pool["name"] in names
    }


def place(pool_id: str, outputs: Mapping[str, Any]) -> Mapping[str, str]:
    found = re.match(r"projects/([^/]*)/locations/([^/]+)/clusters/([^/]+)/", pool_id)
    return dict(zip(("project", "location", "name"), found.groups(), strict=True)) if found else {}


def kubeconfig(invoker: Invoker, cluster: ClusterSpec) -> str | None:
    reply = _cluster(invoker, cluster)
    if not reply.get("endpoint"):
        return None
    endpoints = at(reply, "controlPlaneEndpointsConfigs.0")
    if at(endpoints, "dnsEndpointConfigs.0.allowExternalTraffic"):
        server = {"server": f"https://{at(endpoints, 'dnsEndpointConfigs.0.endpoint')}"}  # publicly trusted
    else:
        authority = at(reply, "masterAuths.0.clusterCaCertificate")
        server = given(server=f"https://{reply['endpoint']}", **{"certificate-authority-data": authority})
    # The provider signs in with these credentials too.
    return exec_kubeconfig(
        cluster.name, server, ["gke-gcloud-auth-plugin", "--use_application_default_credentials"]
    )


def _cluster(invoker: Invoker, cluster: ClusterSpec) -> dict[str, Any]:
    where = given(name=cluster.name, location=cluster.location, project=cluster.project)
    return invoker.call("gcp:container/getCluster:getCluster", where)


def _live(pool: Mapping[str, Any], pool_id: str) -> LivePool:
    config = at(pool, "nodeConfigs.0") or pool.get("nodeConfig")
    zones = len(pool.get("nodeLocations") or [None])
    scaling = at(pool, "autoscalings.0") or {}
    least, most = (
        int(scaling.get(f"total{end}NodeCount") or zones * (scaling.get(f"{end.lower()}NodeCount") or 0))
        for end in ("Min", "Max")
    )
    return LivePool(
        pool_id,
        zones * int(pool.get("nodeCount") or 0),  # the provider gives their average, rounded down
        (least, most) if most else None,
        labels=at(config, "labels") or {},
        machine=at(config, "machineType"),
        spot=bool(at(config, "spot") or at(config, "preemptible")),
        gpu=at(config, "guestAccelerators.0.type"),
        gpu_count=int(at(config, "guestAccelerators.0.count") or 0),
    )
