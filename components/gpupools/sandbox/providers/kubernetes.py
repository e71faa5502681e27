"""Stands in for pulumi-kubernetes. A kubeconfig only tells one cluster from another."""

import yaml

from gpupools.sandbox.cloud import Item, Rejected, Tree
from gpupools.sandbox.providers.kind import Api, Kind, Package
from gpupools.sandbox.providers.trees import UNKNOWNS, get


def server(settings: Tree) -> str:
    """The address of the provider's cluster, or nothing if its kubeconfig does not tell."""
    try:
        config = settings["kubeconfig"]
        config = yaml.safe_load(config) if isinstance(config, str) else config
        contexts = {each["name"]: each["context"] for each in config["contexts"]}
        clusters = {each["name"]: each["cluster"] for each in config["clusters"]}
        context = contexts[settings.get("context") or config["current-context"]]
        return str(clusters[settings.get("cluster") or context["cluster"]]["server"])
    except (yaml.YAMLError, KeyError, TypeError):
        return ""


def replaced_by(olds: Tree, news: Tree) -> list[str]:
    """Replacing a provider replaces all that it made."""
    if "clusterIdentifier" in olds and "clusterIdentifier" in news:
        return ["clusterIdentifier"] if olds["clusterIdentifier"] != news["clusterIdentifier"] else []
    if news.get("kubeconfig") in UNKNOWNS:
        return ["kubeconfig"]
    return ["kubeconfig"] if server(olds) and server(news) and server(olds) != server(news) else []


class Object(Kind):
    name = "metadata.name"
    legal_name = r"[^/%]{1,253}"
    namespace = "metadata.namespace"
    replaces: tuple[str, ...] = (namespace,)
    has_id = False

    def takes_over(self, api: Api) -> bool:
        return api.settings.get("upsertExistingObjects") in (True, "true")

    def scope(self, inputs: Tree, settings: Tree) -> str:
        return server(settings)

    def id(self, item: Item, api: Api) -> str:
        namespace = get(item.inputs, self.namespace)
        return f"{namespace}/{item.name}" if namespace else item.name

    def deletes_first(self, old_inputs: Tree, news: Tree) -> bool:
        same = all(get(old_inputs, path) == get(news, path) for path in (self.name, self.namespace))
        return same and super().deletes_first(old_inputs, news)


class Namespace(Object):
    legal_name = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"

    def delete(self, item: Item, api: Api) -> None:
        inside = [i for i in api.cloud.items if i.scope == item.scope and i.id.startswith(f"{item.name}/")]
        api.cloud.remove(*inside, item)


class Workload(Object):
    legal_name = r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?"
    required = ("spec.selector", "spec.template")
    replaces = (*Object.replaces, "spec.selector")

    def validate(self, item: Item, api: Api) -> None:
        selected = get(item.inputs, "spec.selector.matchLabels", {})
        if not selected.items() <= get(item.inputs, "spec.template.metadata.labels", {}).items():
            raise Rejected(f"The selector of {item.name} does not match the labels of its template")


class Release(Object):
    name = "name"
    legal_name = r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?"
    namespace = "namespace"
    required = ("chart",)
    replaces = (namespace,)

    def takes_over(self, api: Api) -> bool:
        return False

    def deletes_first(self, old_inputs: Tree, news: Tree) -> bool:
        return True

    def computed(self, item: Item, api: Api) -> Tree:
        return {"status": {"name": item.name, "status": "deployed"}}


PACKAGE = Package(
    generic=lambda type: Object(),
    kinds={
        "kubernetes:apps/v1:DaemonSet": Workload(),
        "kubernetes:apps/v1:Deployment": Workload(),
        "kubernetes:core/v1:Namespace": Namespace(),
        "kubernetes:helm.sh/v3:Release": Release(),
    },
    replaced_by=replaced_by,
)
