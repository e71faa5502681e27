"""Finds what earlier runs left under a hub's components, whatever they were called then."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pulumi

from gpupools.clouds.cloud import Cloud
from gpupools.model.finding import Report
from gpupools.model.invoker import InvokeFailed
from gpupools.model.memory import Memory
from gpupools.model.plan import HubPlan, PoolPlan
from gpupools.model.resource import POOL
from gpupools.model.state import MEMORY, POOLS_PROVIDER, Held, History, StackState, Urn, child_name
from gpupools.model.tree import at
from gpupools.planning.lifecycle import Neighbour
from gpupools.resources import engine
from gpupools.resources.invoke import wait
from gpupools.resources.survey import Survey


@dataclass(frozen=True)
class Holder:
    """A registered component, whose name starts the names of its children."""

    name: str
    component: pulumi.ComponentResource
    former_names: Sequence[str] = ()
    urns: Sequence[Urn] = ()  # under which the state may hold it, the present one first
    history: History = field(default_factory=lambda: History(complete=False))

    def aliases(self, role: str, qualifier: str = "") -> list[pulumi.Alias | str]:
        # Inherited aliases end once the component is renamed, even if that run fails before its children are.
        aliases: list[pulumi.Alias | str] = [
            pulumi.Alias(name=child_name(former, role, qualifier)) for former in self.former_names
        ]
        held = self.history.find(role, qualifier)
        return [*aliases, str(held.urn)] if held and held.parent != self.urns[0] else aliases


def read_state(survey: Survey) -> StackState | None:
    """None under a unit test's mocks, and where the engine will not tell."""
    if engine.is_mocked():
        return None
    try:
        return engine.stack_state()
    except InvokeFailed as failure:
        message = f"The stack's state could not be read, so what a failed run left is not known: {failure}"
        report = Report(survey.plan.name)
        report.unknown("state-unread", None, message, "Read this run's preview for pools that it deletes.")
        survey.announce(report.findings)
        return None


def recalled(state: StackState | None, holder: Holder) -> Holder:
    """The holder with its history."""
    if engine.is_mocked():
        return holder
    own = holder.urns[0] if holder.urns else Urn.parse(wait(holder.component.urn.future()) or "")
    urns = [own, *(own._replace(name=name) for name in (holder.name, *holder.former_names)), *holder.urns]
    if state is None:
        memory = _memory(holder)
        # A rename that `--target` skipped has left the children under the name of the last run.
        last = next((urn for urn in urns if memory and urn.name.endswith(memory.key)), own)
        return replace(holder, urns=urns, history=History.remembered(last, memory))
    if not holder.urns and not any(map(state.knows, urns)) and state.memories:
        # The program's own aliases are known to the engine alone, which hands back the old memory.
        memory = _memory(holder)
        urns += [
            urn
            for urn, other in state.memories.items()
            if memory and other == memory and urn.type == own.type
        ][:1]
    return replace(holder, urns=list(dict.fromkeys(urns)), history=state.history(*urns))


def _memory(holder: Holder) -> Memory | None:
    return Memory.loads((wait(engine.outputs_of(holder.component)) or {}).get(MEMORY))


@dataclass(frozen=True)
class Surroundings:
    """The rest of the state, as one hub or one pool alone sees it."""

    state: StackState | None
    cloud: Cloud
    plan: HubPlan
    root: Holder
    alone: bool = False  # the root is a pool
    whole_stack: bool = False  # the program declares this hub and no other

    def keys(self) -> dict[Urn, str]:
        """The hub's pool components in the state."""
        if self.state is None or self.alone:
            return {}
        return {
            urn: urn.name.removeprefix(f"{hub.name}-")
            for hub in self.root.urns
            for urn in self.state.pools_of(hub)
        }

    def undeclared(self) -> dict[Urn, str]:
        declared = {key for pool in self.plan.pools for key in (pool.name, *pool.spec.renamed_from)}
        return {urn: key for urn, key in self.keys().items() if key not in declared}

    def renamed(self, pool: PoolPlan, undeclared: dict[Urn, str]) -> list[Urn]:
        """
        Keys that go, and are this pool all the same, as when a rename is reverted: they were made under its
        first key, from which the names of a pool and of its add-ons are derived.
        """
        if not (self.state and undeclared):
            return []
        named = [held for held in self._namesakes(pool) if held.role != POOL or not pool.spec.cloud_name]
        by_name = {held.parent for held in named}
        return [
            urn
            for urn in undeclared
            if urn in by_name
            or (
                (memory := self.state.history(urn).records)
                and (memory[-1].first_key or memory[-1].key) == pool.first_name
            )
        ]

    def neighbours(self, pool: PoolPlan, holder: Holder) -> Iterator[Neighbour]:
        others = [held for held in self._namesakes(pool) if held.parent not in holder.urns]
        keys, undeclared = (self.keys(), self.undeclared()) if others else ({}, {})
        for held in others:
            assert self.state
            key: str | None = keys.get(held.parent)
            leaves = held.parent in undeclared if key else (self.whole_stack or None)
            if self.alone and held.parent.types == holder.urns[0].types:
                key = held.parent.name
            yield Neighbour(held, self.state.history(held.parent), key, leaves)

    def leaving(self, holders: Iterable[Holder]) -> dict[str, History]:
        """By key, the hub's pools that this run drops."""
        staying = {urn for holder in holders for urn in holder.urns}
        undeclared = self.undeclared().items()
        return {key: self.state.history(urn) for urn, key in undeclared if self.state and urn not in staying}

    def former_pools(self) -> list[History]:
        """Those of the hub under the name that its stack file gave it before."""
        return [
            self.state.history(urn)
            for hub in self._former_hubs()
            if self.state
            for urn in self.state.pools_of(hub)
        ]

    def with_former_operator(self) -> "Surroundings":
        """A cluster has one GPU Operator, so under a new hub name it is taken over, and not made again."""
        cluster, history = self.plan.cluster, self.root.history
        for hub in self._former_hubs():
            assert self.state
            former = self.state.history(hub).held
            known = (str(held.outputs.get("clusterIdentifier")).partition("#")[0] for held in former)
            if f"{cluster.cloud}/{cluster.location}/{cluster.name}" in known:
                ours = (
                    held for held in former if held.role.startswith("operator") or held.role == POOLS_PROVIDER
                )
                taken = [held for held in ours if not history.find(held.role)]
                history = replace(history, held=(*history.held, *taken))
        return replace(self, root=replace(self.root, history=history))

    def _former_hubs(self) -> list[Urn]:
        hubs = self.state.hubs() if self.state and self.whole_stack else []
        return [urn for urn in hubs if urn.types == self.root.urns[0].types and urn not in self.root.urns]

    def _namesakes(self, pool: PoolPlan) -> list[Held]:
        """What the state holds under the cloud names of this pool and of its DaemonSets."""
        if self.state is None:
            return []
        path = self.cloud.name_path
        names = [(self.cloud.pool_type, pool.cloud_name)]
        names += [
            (part.type, at(part.inputs, "metadata.name"))
            for part in pool.resources
            if part.type.endswith(":DaemonSet")
        ]
        return [held for token, name in names for held in self.state.named(token, path, name)]
