"""What a deployment asks the AWS provider."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpupools.clouds.aws_batch.rules import ENVIRONMENT_TAG
from gpupools.clouds.eks.live import identity, subnets_in
from gpupools.model.invoker import Invoker, LivePool, existing
from gpupools.model.spec import ClusterSpec

__all__ = ["identity", "place", "pools", "role_name", "subnets_in", "vpc_of"]

# The provider's words for a name that Batch lacks, and for one that it has only just deleted.
ABSENT = r": (empty result|DELETED|couldn't find resource)\b"


def pools(invoker: Invoker, cluster: ClusterSpec, names: Sequence[str]) -> dict[str, LivePool] | None:
    where = {"region": cluster.location}
    asked = [{**where, "name": name} for name in names]
    replies = invoker.each("aws:batch/getComputeEnvironment:getComputeEnvironment", asked)
    found = existing(names, replies, ABSENT)

    def live(name: str, reply: Mapping[str, Any]) -> LivePool:
        # The reply says nothing of the environment's size.
        tagged = {**where, "instanceTags": {ENVIRONMENT_TAG: name}}
        machines = invoker.call("aws:ec2/getInstances:getInstances", tagged)
        nodes = len(machines.get("ids") or ())
        return LivePool(name, nodes, tags=reply.get("tags") or {}, import_id=f"{name}@{cluster.location}")

    return None if found is None else {name: live(name, reply) for name, reply in found.items()}


def place(pool_id: str, outputs: Mapping[str, Any]) -> Mapping[str, str]:
    """Nothing: the region and the cluster's name are in the digest that ends the pool's name."""
    return {}


def vpc_of(invoker: Invoker, region: str, subnets: Sequence[str]) -> str | None:
    """None while the provider cannot tell."""
    return invoker.call("aws:ec2/getSubnet:getSubnet", {"region": region, "id": subnets[0]}).get("vpcId")


def role_name(invoker: Invoker, arn: str) -> str:
    """A look-up only because the ARN may be an Output."""
    return arn.rpartition("/")[2]
