"""What the shared code may ask of a cloud."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

from gpupools.clouds.effects import EffectTable
from gpupools.model.finding import Finding, Report
from gpupools.model.invoker import Invoker, LivePool
from gpupools.model.machine import Machine, Purchase
from gpupools.model.names import NameRule
from gpupools.model.plan import HubPlan, PoolPlan
from gpupools.model.resource import Effect, Forwarded, Resource
from gpupools.model.spec import ClusterSpec, HubSpec
from gpupools.model.tree import within


class Cloud(ABC):
    """One cloud's pure rules: `CLOUD` in its `rules` module. Paths are into the pool's inputs."""

    name: str
    title: str
    vendor: str  # whose machines it runs: azure, google or aws
    package: str  # the Pulumi package
    extra: str  # the extra that installs that package's SDK
    kubernetes = False

    pool_keys: frozenset[str]
    cluster_keys: frozenset[str]
    required_cluster_keys: frozenset[str]
    systems: tuple[str, ...]  # the values of `os`, the default first
    purchases: tuple[Purchase, ...]
    names: NameRule

    pool_type: str
    arguments: frozenset[str]  # all that the pool resource takes, which `overrides` may name
    name_path: str
    cluster_paths: tuple[str, ...]  # say where the pool is: a change replaces it, under the same name
    # The pool's name is derived from these inputs, so the list is frozen: a path that joined or left it
    # would rename, and so replace, each pool that overrides that path. Correct `effects` instead.
    named_by: tuple[str, ...]
    effects: Mapping[str, EffectTable]  # by resource type, for all but `name_path` and `cluster_paths`
    replace_on_changes: tuple[str, ...] = ()  # those of `replaces` that the provider would update in place
    owned: Mapping[str, str] = MappingProxyType({})  # paths that `overrides` must leave to a pool key
    adopted_paths: tuple[str, ...] = ()  # all that is ever changed on an adopted pool
    count_path: str | None = None  # the node count, which belongs to the autoscaler once the pool exists
    sends_live_count = False  # an update carries that count, so it must be the live one

    @property
    def replaces(self) -> tuple[str, ...]:
        """The paths that replace the pool. Under the same name, if they are not in `named_by`."""
        return self.effects[self.pool_type].replace

    @property
    def rolls(self) -> Mapping[str, tuple[str, ...]]:
        """By resource type, the paths that recreate the pool's nodes."""
        return {token: table.roll for token, table in self.effects.items() if table.roll}

    def region(self, cluster: ClusterSpec) -> str:
        return cluster.location

    def effect(self, resource_type: str, path: str) -> Effect:
        """What a change to one input of a pool's resources does to the pool."""
        if resource_type == self.pool_type and within(path, self.name_path, *self.cluster_paths):
            return Effect.REPLACE
        table = self.effects.get(resource_type)
        return table.effect(path) if table else Effect.IN_PLACE  # the nodes outlive a change to an add-on

    def override_effect(self, path: str) -> Effect:
        """What a change to one path of `overrides` does to the pool."""
        return self.effect(self.pool_type, path)

    def refuses(self, machine: Machine) -> str | None:
        """Why this service cannot run one of its vendor's machines."""
        return None

    def outputs(self, pool: PoolPlan) -> Mapping[str, Any]:
        """What a workload needs to reach the pool, for the stack's outputs. A value may be a Ref."""
        return {}

    @abstractmethod
    def check_cluster(self, hub: HubSpec, report: Report) -> None:
        """Reports what is wrong with `gpupools:cluster`."""

    @abstractmethod
    def design(self, pool: PoolPlan, report: Report) -> PoolPlan:
        """Fills in the plan and its resources, all but the pool's name. May raise a Refusal."""

    def finish(self, pool: PoolPlan, report: Report) -> PoolPlan:
        """A last look, once `overrides` and the name are in the pool's inputs."""
        return pool

    def shared(self, hub: HubSpec, pools: Sequence[PoolPlan], report: Report) -> tuple[Resource, ...]:
        """The resources that a hub's pools share. They are registered first."""
        return ()

    def check_fleet(self, hubs: Sequence[HubPlan]) -> list[Finding]:
        """Rules across the hubs of one cluster."""
        return []


class Live(Protocol):
    """A cloud's `live` module: what a deployment asks the provider. Each may raise InvokeFailed."""

    ABSENT: str  # matches the provider's words for a pool or cluster that does not exist

    def place(self, pool_id: str, outputs: Mapping[str, Any]) -> Mapping[str, str]:
        """Where a pool in the stack's state lies, by cluster field. It asks nothing."""

    def identity(self, invoker: Invoker) -> Mapping[str, str]:
        """The provider's subscription, project or account, under the name of that cluster field."""

    def pools(
        self, invoker: Invoker, cluster: ClusterSpec, names: Sequence[str]
    ) -> dict[str, LivePool] | None:
        """Those of these pools that exist, or None while the provider cannot tell."""

    def kubeconfig(self, invoker: Invoker, cluster: ClusterSpec) -> str | None:
        """Needed only where a plan has Kubernetes resources."""


def forwarded(hub: HubSpec, field: str) -> Any:
    """A cluster field as a resource's input."""
    if field in hub.outputs:
        return Forwarded(field)
    value = getattr(hub.cluster, field)
    return list(value) if isinstance(value, tuple) else value
