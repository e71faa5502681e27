"""The Kubernetes provider for a hub's add-ons. It is never the one that kubectl happens to point at."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlencode

import pulumi

from gpupools.model.finding import Refusal
from gpupools.model.invoker import InvokeFailed
from gpupools.model.memory import Standing
from gpupools.model.plan import PoolPlan
from gpupools.model.spec import HubSpec
from gpupools.model.state import PROVIDER, History, child_name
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
    if provider := root.find(PROVIDER):
        stored = str(provider.outputs.get("clusterIdentifier", "")).partition("#")[2]
    # The first release stored none, and its pools tell where the hub lies.
    held = (each for history in pools for each in history.held if each.urn.type == cloud.pool_type)
    places = [{key: value for key, value in place_of(cloud, each).items() if key in SCOPE} for each in held]
    all_moved = bool(places) and all(moved(hub, place) for place in places)
    if stored is not None and not all_moved and not moved(hub, dict(parse_qsl(stored))):
        return stored
    stated = {key: getattr(hub.cluster, key) for key in SCOPE if key not in hub.unknown}
    return urlencode({key: value.lower() for key, value in stated.items() if value})


def takes_over(survey: Survey, root: History, scope: str, pools: Iterable[tuple[PoolPlan, History]]) -> bool:
    """
    Whether the provider takes over an object that it is to create and finds there. A pool's add-on may be
    left from a release, an adoption or a run that was cut off. The Operator's objects may be another's, and
    would be deleted with this hub. The setting covers both, and moving either to a second provider would
    replace it, so it is off in a run that creates the Operator and otherwise changes only when it must.
    """
    hub, provider = survey.plan.spec, root.find(PROVIDER)
    stored = provider.outputs if provider else {}
    same = (
        "name" in hub.unknown
        or str(stored.get("clusterIdentifier")).lower() == _identifier(hub, scope).lower()
    )
    operator = [part.role for part in survey.plan.resources if part.package == "kubernetes"]
    if operator and not (same and all(map(root.find, operator))):
        return False
    return str(stored.get("upsertExistingObjects")).lower() == "true" or any(
        not history.find(part.role) or any(each.standing == Standing.RELEASED for each in history.records)
        for pool, history in pools
        for part in pool.resources
        if part.package == "kubernetes"
    )


@dataclass
class ClusterAccess:
    survey: Survey
    holder: Holder
    config: pulumi.Input[str] | None  # None where the program brought a provider of its own
    scope: str
    upsert: bool

    @cached_property
    def provider(self) -> pulumi.ProviderResource | None:
        """Registered when a resource first needs it."""
        if self.config is None:
            return None
        from pulumi_kubernetes import Provider

        holder, declaration = self.holder, self.survey.declaration
        held = holder.history.find(PROVIDER)
        stored = str(held.outputs.get("clusterIdentifier")) if held else ""

        def identifier(name: str) -> str:
            text = _identifier(self.survey.plan.spec, self.scope, name)
            return stored if text.lower() == stored.lower() else text  # Azure takes any letter case

        name = pulumi.Output.from_input(declaration.outputs.get("name", self.survey.plan.cluster.name))
        name = pulumi.Output.secret(name) if "cluster" in declaration.secret else name
        return Provider(
            child_name(holder.name, PROVIDER),
            kubeconfig=pulumi.Output.secret(self.config),
            # Without this, another route to the same cluster would replace every add-on.
            cluster_identifier=name.apply(identifier),
            upsert_existing_objects=self.upsert or None,
            opts=pulumi.ResourceOptions(parent=holder.component, aliases=holder.aliases(PROVIDER)),
        )


def _identifier(hub: HubSpec, scope: str, name: str | None = None) -> str:
    cluster = hub.cluster
    return f"{cluster.cloud}/{cluster.location}/{name or cluster.name}{f'#{scope}' if scope else ''}"


def _refusal(cluster: str, cause: str) -> Refusal:
    message = f"The add-ons need a kubeconfig, and none could be built for cluster {cluster}: {cause}"
    fix = "Check `gpupools:cluster`, or run `pulumi config set --secret gpupools:kubeconfig < FILE`."
    return Refusal("kubeconfig-missing", "cluster", message, fix)
