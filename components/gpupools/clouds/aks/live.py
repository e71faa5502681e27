"""What a deployment asks the Azure provider."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from gpupools.model.invoker import Invoker, LivePool, existing
from gpupools.model.spec import ClusterSpec

# The application that every AKS cluster with Entra ID trusts.
AKS_SERVER_ID = "6dae42f8-4368-4678-94ff-3960e28e3630"
# Azure's error codes, as the provider's two clients quote them.
ABSENT = r'(Code="|ERROR CODE: )(|Resource|ParentResource|ResourceGroup|AgentPool|Pool)NotFound\b'


def identity(invoker: Invoker) -> Mapping[str, str]:
    return {
        "subscription": invoker.call("azure-native:authorization:getClientConfig", {}).get(
            "subscriptionId", ""
        )
    }


def pools(invoker: Invoker, cluster: ClusterSpec, names: Sequence[str]) -> dict[str, LivePool] | None:
    asked = [{**_where(cluster), "agentPoolName": name} for name in names]
    found = existing(names, invoker.each("azure-native:containerservice:getAgentPool", asked), ABSENT)
    return None if found is None else {name: _live(reply) for name, reply in found.items()}


def place(pool_id: str, outputs: Mapping[str, Any]) -> Mapping[str, str]:
    found = re.match(
        r"(?i)/subscriptions/([^/]*)/resourceGroups/([^/]+)/providers/[^/]+/[^/]+/([^/]+)/", pool_id
    )
    return dict(zip(("subscription", "resource_group", "name"), found.groups(), strict=True)) if found else {}


def kubeconfig(invoker: Invoker, cluster: ClusterSpec) -> str | None:
    token = "azure-native:containerservice:listManagedClusterUserCredentials"
    reply = invoker.call(token, {**_where(cluster), "format": "exec"})
    if not reply.get("kubeconfigs"):
        return None
    config = yaml.safe_load(base64.b64decode(reply["kubeconfigs"][0]["value"]))
    for user in config.get("users") or ():
        login = user["user"].get("exec") or {}
        # Azure's default login waits for a person. AAD_LOGIN_METHOD overrides this one.
        if login.get("command") == "kubelogin":
            login["args"] = ["get-token", "--login", "azurecli", "--server-id", AKS_SERVER_ID]
    return yaml.safe_dump(config)


def _live(pool: Mapping[str, Any]) -> LivePool:
    return LivePool(
        pool["id"],
        int(pool.get("count") or 0),
        (int(pool.get("minCount") or 0), int(pool.get("maxCount") or 0)),
        pool.get("vmSize"),
        pool.get("scaleSetPriority") == "Spot",
        labels=pool.get("nodeLabels") or {},
        inputs={"nodeLabels": {}, "nodeTaints": [], "tags": {}, **pool},
    )


def _where(cluster: ClusterSpec) -> dict[str, Any]:
    return {"resourceGroupName": cluster.resource_group, "resourceName": cluster.name}
