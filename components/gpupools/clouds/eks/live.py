"""What a deployment asks the AWS provider."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpupools.clouds.kubernetes.kubeconfig import exec_kubeconfig
from gpupools.model.finding import Refusal
from gpupools.model.invoker import InvokeFailed, Invoker, LivePool
from gpupools.model.spec import ClusterSpec
from gpupools.model.tree import at, given

# The API's error, and the provider's words for it.
ABSENT = r"\bResourceNotFoundException:|: couldn't find resource"


def identity(invoker: Invoker) -> Mapping[str, str]:
    return {"account": invoker.call("aws:index/getCallerIdentity:getCallerIdentity", {}).get("accountId", "")}


def pools(invoker: Invoker, cluster: ClusterSpec, names: Sequence[str]) -> dict[str, LivePool] | None:
    where = {"region": cluster.location, "clusterName": cluster.name}
    try:
        listed = invoker.call("aws:eks/getNodeGroups:getNodeGroups", where)
    except InvokeFailed as failure:
        if failure.means(ABSENT):
            return {}
        raise
    if not listed:
        return None
    existing = [name for name in names if name in (listed.get("names") or ())]
    replies = invoker.each(
        "aws:eks/getNodeGroup:getNodeGroup", [{**where, "nodeGroupName": name} for name in existing]
    )
    return {
        name: _live(f"{cluster.name}:{name}", cluster.location, _raised(reply))
        for name, reply in zip(existing, replies, strict=True)
    }


def place(pool_id: str, outputs: Mapping[str, Any]) -> Mapping[str, str]:
    """No account: an id does not hold it, so deleting the old group would hit its namesake in the new one."""
    return given(
        name=outputs.get("clusterName") or pool_id.rpartition(":")[0], location=outputs.get("region")
    )


def kubeconfig(invoker: Invoker, cluster: ClusterSpec) -> str | None:
    reply = invoker.call("aws:eks/getCluster:getCluster", {"region": cluster.location, "name": cluster.name})
    if not reply.get("endpoint"):
        return None
    server = given(
        server=reply["endpoint"], **{"certificate-authority-data": at(reply, "certificateAuthorities.0.data")}
    )
    command = [
        "aws",
        "eks",
        "get-token",
        "--cluster-name",
        cluster.name,
        "--region",
        cluster.location,
        "--output",
        "json",
    ]
    profile = invoker.setting("profile")
    return exec_kubeconfig(cluster.name, server, [*command, "--profile", profile] if profile else command)


def subnets_in(
    invoker: Invoker, region: str, subnets: Sequence[str], zones: Sequence[str]
) -> list[str] | None:
    """The subnets that lie in these zones, or None while the provider cannot tell."""
    asked = [{"region": region, "id": subnet} for subnet in subnets]
    replies = [_raised(reply) for reply in invoker.each("aws:ec2/getSubnet:getSubnet", asked)]
    if not all(replies):
        return None
    zone_of = {subnet: reply.get("availabilityZone") for subnet, reply in zip(subnets, replies, strict=True)}
    if not any(zone_of.values()):
        return list(subnets)  # the sandbox's subnets lie in no zone
    if empty := [zone for zone in zones if zone not in zone_of.values()]:
        places = ", ".join(f"{subnet} in {zone}" for subnet, zone in zone_of.items())
        message = f"None of the cluster's subnets lies in {', '.join(empty)}. They are {places}."
        raise Refusal(
            "zone-without-subnet", "zones", message, "Change `zones`, or add a subnet to `gpupools:cluster`."
        )
    return [subnet for subnet, zone in zone_of.items() if zone in zones]


def _raised(reply: dict[str, Any] | InvokeFailed) -> dict[str, Any]:
    if isinstance(reply, InvokeFailed):
        raise reply
    return reply


def _live(group_id: str, region: str, group: Mapping[str, Any]) -> LivePool:
    nodes, least, most = (
        int(at(group, f"scalingConfigs.0.{size}Size") or 0) for size in ("desired", "min", "max")
    )
    # A group whose launch template names the type lists none, and one may list several.
    types = group.get("instanceTypes") or []
    return LivePool(
        group_id,
        nodes,
        (least, most),
        types[0] if len(types) == 1 else None,
        group.get("capacityType") == "SPOT",
        labels=group.get("labels") or {},
        import_id=f"{group_id}@{region}",  # or the provider looks in its own region
    )
