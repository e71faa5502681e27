"""Registers the resources of one component."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pulumi
from pydantic.alias_generators import to_snake

from gpupools.model.resource import Forwarded, Lookup, Ref, Resource
from gpupools.model.state import Held, child_name
from gpupools.model.tree import at, mapped
from gpupools.resources import sdk
from gpupools.resources.cluster_access import KubernetesProviders
from gpupools.resources.recall import Holder
from gpupools.resources.survey import Survey


@dataclass
class Children:
    survey: Survey
    holder: Holder
    kubernetes: KubernetesProviders
    shared: Mapping[str, pulumi.CustomResource] = field(default_factory=dict)  # the hub's, by role
    qualifier: str = ""
    made: dict[str, pulumi.CustomResource] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    read_once: list[pulumi.CustomResource] = field(default_factory=list)
    _registered: set[tuple[str, str]] = field(default_factory=set)  # roles with their qualifiers

    def create(self, part: Resource, opts: pulumi.ResourceOptions, respelt: bool = False) -> None:
        own = self._options(part.type, part.role)
        own.aliases = self.holder.aliases(part.role, self.qualifier)
        own.depends_on = [self._resource(role) for role in part.after]
        own.ignore_changes = list(part.ignore_changes)
        inputs = self.values(part.inputs)
        if self.survey.declaration.secret:
            inputs = mapped(
                inputs, lambda value: pulumi.Output.secret(value) if isinstance(value, str) else value
            )
        name = child_name(self.holder.name, part.role, self.qualifier)
        self.made[part.role] = sdk.create(part.type, name, inputs, own.merge(opts), respelt)
        self.types[part.role] = part.type
        if held := self.holder.history.find(part.role, self.qualifier):
            self._registered.add((held.role, held.qualifier))

    def read(self, name: str, token: str, role: str, resource_id: str) -> pulumi.CustomResource:
        region = self.survey.plan.cluster.location
        self.read_once.append(sdk.read(token, name, resource_id, region, self._options(token, role)))
        return self.read_once[-1]

    def let_go(self, held: Held) -> pulumi.CustomResource:
        """Reading a resource under the URN and id that the stack owns it by is how it stays unharmed."""
        self._registered.add((held.role, held.qualifier))
        return self.read(held.urn.name, held.urn.type, held.role, held.id)

    def keep(self, resources: Iterable[Held], after: Sequence[pulumi.Resource] = ()) -> list[pulumi.Resource]:
        """Registers those that this run has not, as they are. Each is deleted before the one ahead of it."""
        kept: list[pulumi.Resource] = []
        for held in resources:
            if held.in_cloud and (held.role, held.qualifier) not in self._registered:
                self._registered.add((held.role, held.qualifier))
                kept.append(self.as_it_is(held.urn.type, held.role, held.qualifier, kept[-1:] or after))
        return kept

    def as_it_is(
        self,
        token: str,
        role: str,
        qualifier: str,
        after: Sequence[pulumi.Resource],
        import_id: str | None = None,
    ) -> pulumi.CustomResource:
        opts = self._options(token, role)
        opts.aliases = self.holder.aliases(role, qualifier)
        opts.depends_on = [*self.shared.values(), *after]
        opts.import_ = import_id
        return sdk.unchanged(token, child_name(self.holder.name, role, qualifier), opts)

    def values(self, tree: Any) -> Any:
        return mapped(tree, self._value)

    def _options(self, token: str, role: str) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(
            parent=self.holder.component,
            provider=self.kubernetes.of(role) if token.startswith("kubernetes:") else None,
            # Never False, which would cancel a parent's. Engines before 3.158 do not pass it down.
            retain_on_delete=self.survey.opts.retain_on_delete or None,
        )

    def _resource(self, role: str) -> pulumi.CustomResource:
        return self.made.get(role) or self.shared[role]

    def _value(self, value: Any) -> Any:
        if isinstance(value, Forwarded):
            return self.survey.declaration.outputs[value.field]
        if isinstance(value, Lookup):
            return self.survey.answers.get(value) or pulumi.Output.from_input(pulumi.UNKNOWN)
        if isinstance(value, Ref):
            first, _, rest = value.output.partition(".")
            output: pulumi.Output[Any] = getattr(self._resource(value.role), to_snake(first))
            output = output.apply(lambda whole: at(whole, rest)) if rest else output
            return output.apply(_text) if value.as_text else output
        return value


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float) else value)
