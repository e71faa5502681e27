"""A DaemonSet is changed before its pool, so it must go on serving the nodes that an edit has not reached."""

from collections.abc import Mapping
from typing import Any

from gpupools.model.plan import POOL_LABEL, PoolPlan
from gpupools.model.resource import Resource
from gpupools.model.state import Held
from gpupools.model.tree import at, put

POD = "spec.template.spec"
TERMS = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def widened(daemon_set: Resource, held: Held | None, pool: PoolPlan) -> Resource:
    """
    With the tolerations and the pool's keys that it has had. They stay, which keeps the next preview empty,
    unless another pool takes such a key.
    """
    pod, before = at(daemon_set.inputs, POD), at(held.outputs, POD) if held else None
    if not (pod and before):
        return daemon_set
    planned = [_identity(each) for each in pod["tolerations"]]
    earlier = [each for each in before.get("tolerations") or () if _identity(each) not in planned]
    pod = {**pod, "tolerations": [*pod["tolerations"], *earlier]}

    matches = at(before, f"{TERMS}.0.matchExpressions") or ()
    keys = {key for match in matches if match.get("key") == POOL_LABEL for key in match["values"]}
    keys.add((before.get("nodeSelector") or {}).get(POOL_LABEL, pool.name))
    if former := keys - pool.hub.pools.keys():
        pod["nodeSelector"] = {key: value for key, value in pod["nodeSelector"].items() if key != POOL_LABEL}
        any_key = {"key": POOL_LABEL, "operator": "In", "values": sorted({pool.name, *former})}
        terms = at(pod, TERMS) or [{}]
        terms = [term | {"matchExpressions": [*term.get("matchExpressions", ()), any_key]} for term in terms]
        pod = put(pod, TERMS, terms)
    return daemon_set._replace(inputs=put(daemon_set.inputs, POD, pod))


def _identity(toleration: Mapping[str, Any]) -> tuple[object, ...]:
    """The API server leaves out an empty value."""
    return tuple(toleration.get(key) or "" for key in ("key", "value", "effect"))
