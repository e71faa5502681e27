"""The Kubernetes provider for a hub's add-ons. It is never the one that kubectl happens to point at."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

import pulumi

from gpupools.model.finding import Refusal
from gpupools.model.invoker import InvokeFailed
from gpupools.model.state import OPERATOR_PROVIDER, POOLS_PROVIDER, History, child_name
from gpupools.planning.lifecycle import moved, place_of
from gpupools.resources import engine
from gpupools.resources.invoke import provider_for
from gpupools.resources.recall import Holder
from gpupools.resources.survey import UNKNOWN, Survey

# The cluster fields that tell two clusters of one name and location apart.
SCOPE = ("subscription", "resource_group", "project", "account")


def kubeconfig(survey: Survey) -> pulumi.Input[str] | None:
    """None where the program brought a provider of its own. Raises a Refusal."""
    if survey.declaration.kubeconfig:
        return survey.declaration.kubeconfig
    if provider_for("kubernetes", survey.opts):
        return None
    spec = survey.plan.spec
    may_come_later = pulumi.runtime.is_dry_run() and bool(spec.outputs or survey.opts.depends_on)
    try:
        built = None if survey.unread == UNKNOWN else survey.live.kubeconfig(survey.invoker, spec.cluster)
        cause = "the provider did not describe it"
    except InvokeFailed as failure:
        if not (failure.means(survey.live.ABSENT) and may_come_later):
            raise _refusal(spec.cluster.name, str(failure)) from None
        built = None
    if built is None and engine.is_mocked():
        return "{}"  # a user's unit test need not describe a cluster
    if built is None and not pulumi.runtime.is_dry_run():
        raise _refusal(spec.cluster.name, cause)
    return built or pulumi.Output.from_input(pulumi.UNKNOWN)  # type: ignore[arg-type]


def cluster_scope(survey: Survey, root: History, pools: Iterable[History]) -> str:
    """
    The end of the identifier by which the provider knows that two kubeconfigs lead to one cluster. A change
    replaces every add-on, so it stays as the state has it until the hub is declared to lie elsewhere.
    """
    cloud, hub = survey.cloud, survey.plan.spec
    stored = root.memory.cluster_scope if root.memory and not root.complete else None
    if provider := root.find(POOLS_PROVIDER):
        stored = str(provider.outputs.get("clusterIdentifier", "")).partition("#")[2]
    # The first release stored none, and its pools tell where the hub lies.
    held = (each for history in pools for each in history.held if each.urn.type == cloud.pool_type)
    places = [{key: value for key, value in place_of(cloud, each).items() if key in SCOPE} for each in held]
    all_moved = bool(places) and all(moved(hub, place) for place in places)
    if stored is not None and not all_moved and not moved(hub, dict(parse_qsl(stored))):
        return stored
    stated = {key: getattr(hub.cluster, key) for key in SCOPE if key not in hub.unknown}
    return urlencode({key: value.lower() for key, value in stated.items() if value})


@dataclass
class KubernetesProviders:
    """Each is registered when a resource first needs it."""

    survey: Survey
    holder: Holder
    config: pulumi.Input[str] | None  # None where the program brought a provider of its own
    scope: str
    _made: dict[str, pulumi.ProviderResource] = field(default_factory=dict)

    def of(self, role: str) -> pulumi.ProviderResource | None:
        if self.config is None:
            return None
        # A pool's add-on may be left from a release, an adoption or a run that was cut off, and is taken
        # over. Not so the Operator, which may be another's and would be deleted with this hub.
        pools = self._provider(POOLS_PROVIDER, [], upsert=True)
        return (
            self._provider(OPERATOR_PROVIDER, [pools], upsert=None) if role.startswith("operator") else pools
        )

    def _provider(
        self, role: str, after: list[pulumi.Resource], upsert: bool | None
    ) -> pulumi.ProviderResource:
        from pulumi_kubernetes import Provider

        if role not in self._made:
            holder = self.holder
            self._made[role] = Provider(
                child_name(holder.name, role),
                kubeconfig=pulumi.Output.secret(self.config),
                cluster_identifier=self._identifier(),
                upsert_existing_objects=upsert,
                opts=pulumi.ResourceOptions(
                    parent=holder.component, aliases=holder.aliases(role), depends_on=after
                ),
            )
        return self._made[role]

    def _identifier(self) -> pulumi.Output[str]:
        """Without it, another route to the same cluster would replace every add-on."""
        declaration, cluster = self.survey.declaration, self.survey.plan.cluster
        name, end = declaration.outputs.get("name", cluster.name), f"#{self.scope}" if self.scope else ""
        whole = pulumi.Output.concat(cluster.cloud, "/", cluster.location, "/", name, end)
        if held := self.holder.history.find(POOLS_PROVIDER):  # Azure takes a name in any letter case
            stored = str(held.outputs.get("clusterIdentifier"))
            whole = whole.apply(lambda text: stored if text.lower() == stored.lower() else text)
        return pulumi.Output.secret(whole) if "cluster" in declaration.secret else whole


def _refusal(cluster: str, cause: str) -> Refusal:
    message = f"The add-ons need a kubeconfig, and none could be built for cluster {cluster}: {cause}"
    fix = "Check `gpupools:cluster`, or run `pulumi config set --secret gpupools:kubeconfig < FILE`."
    return Refusal("kubeconfig-missing", "cluster", message, fix)
