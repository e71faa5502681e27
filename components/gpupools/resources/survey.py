"""All that is planned, looked up and checked before the first resource is registered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pulumi

from gpupools import clouds
from gpupools.clouds.cloud import Cloud, Live
from gpupools.config.stack import StackFile
from gpupools.model.finding import Finding, Refusal, Report, errors
from gpupools.model.invoker import InvokeFailed, LivePool
from gpupools.model.plan import HubPlan, PoolPlan
from gpupools.model.resource import Forwarded, Lookup, Resource
from gpupools.model.spec import HubSpec
from gpupools.model.tree import mapped
from gpupools.planning.stacks import plan_parsed
from gpupools.resources import sdk
from gpupools.resources.declaration import Declaration
from gpupools.resources.invoke import ProviderInvoker, provider_for, wait
from gpupools.resources.preflight import run_preflight

# Stands for a value that a preview cannot know.
UNKNOWN = "<unknown>"


@dataclass
class Survey:
    declaration: Declaration
    plan: HubPlan
    cloud: Cloud
    opts: pulumi.ResourceOptions
    source: StackFile | None
    pools: Mapping[str, LivePool] = field(default_factory=dict)  # by cloud name
    unread: str | None = None  # why a pool that is not in `pools` may exist all the same
    asked: set[str] = field(default_factory=set)
    answers: dict[Lookup, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, args: Mapping[str, Any], opts: pulumi.ResourceOptions, source: StackFile | None = None
    ) -> "Survey":
        """Raises if there is an error, because a program that only logged it would delete the pools."""
        declaration = Declaration.of(args)
        spec, findings = declaration.spec, declaration.findings
        if source:
            findings = source.reviewed(findings, spec.name if spec else None)
        if spec is None:
            raise _failure(findings)
        survey = cls(declaration, plan_parsed(spec, findings), clouds.rules(spec.cluster.cloud), opts, source)
        survey.announce(survey._look())
        return survey

    @property
    def live(self) -> Live:
        module: Live = clouds.part(self.cloud.name, "live")
        return module

    @property
    def invoker(self) -> ProviderInvoker:
        return ProviderInvoker(self.cloud.package, provider_for(self.cloud.package, self.opts))

    @cached_property
    def located(self) -> HubSpec:
        """The hub with its Google project filled in, where the provider's setting stands for it."""
        hub = self.plan.spec
        unstated = "project" in self.cloud.cluster_keys and not hub.cluster.project
        if unstated and isinstance(project := self.invoker.setting("project"), str):
            return replace(hub, cluster=hub.cluster.model_copy(update={"project": project}))
        return hub

    def announce(self, findings: Sequence[Finding]) -> None:
        findings = self.source.locate(findings) if self.source else findings
        if errors(findings):
            raise _failure(findings)
        _warn(findings)

    def settled(self, resources: Iterable[Resource]) -> list[Resource]:
        """The resources with the values of Outputs and look-ups in place."""
        return [part._replace(inputs=mapped(part.inputs, self._value)) for part in resources]

    def _look(self) -> list[Finding]:
        plan, report = self.plan, Report(self.plan.name)
        if not sdk.is_installed(self.cloud.package):
            return [*plan.findings, _missing_extra(self.cloud, plan.name)]
        if any(found.pool is None for found in errors(plan.findings)):
            return list(plan.findings)  # the cluster itself may be misnamed
        _wait_for_dependencies(self.opts)
        self._check_identity(report)
        self.read_pools([pool.cloud_name for pool in plan.pools], report)
        self._answer(plan.resources, report)
        findings = report.findings
        for pool in plan.pools:
            report = Report(plan.name, pool.name)
            self._answer(pool.resources if pool.is_ours_to_make else (), report)
            if not errors(plan.findings):
                _check_overrides(pool, report)
            findings += report.findings
        # A pool that a stock-out holds below its minimum asks for nothing more than it did.
        running = {
            pool.cloud_name: max(live.nodes, live.bounds[0] if live.bounds else 0)
            for pool in plan.pools
            if (live := self._running(pool))
        }
        return [*run_preflight(plan, self.invoker, running), *findings]

    def _running(self, pool: PoolPlan) -> LivePool | None:
        live = self.pools.get(pool.cloud_name)
        same_machine = live and (live.machine or pool.machine.name).lower() == pool.machine.name.lower()
        return live if live and same_machine and live.spot in (None, pool.spec.spot) else None

    def _check_identity(self, report: Report) -> None:
        spec = self.plan.spec
        if not spec.cluster.account_id:
            return
        try:
            identity = self.live.identity(self.invoker)
        except InvokeFailed as failure:
            message = f"The provider did not say which account it works in: {failure}"
            report.unknown("account-unchecked", "cluster", message, "Check the provider's credentials.")
            return
        for key, used in identity.items():
            stated = getattr(spec.cluster, key)
            if used and stated and key not in spec.unknown and stated.lower() != used.lower():
                message = f"The cluster is in the {key} {stated}, but the provider works in {used}."
                report.error("wrong-account", f"cluster.{key}", message, "Correct one or the other.")

    def read_pools(self, names: Iterable[str], report: Report) -> None:
        """Looks up those that it has not been asked for yet."""
        plan, new = self.plan, [name for name in dict.fromkeys(names) if name not in self.asked]
        if not new or self.unread:
            return
        self.asked.update(new)
        try:
            known = not plan.spec.unknown & {"name", "resource_group", "project"}
            found = self.live.pools(self.invoker, plan.cluster, new) if known else None
            self.pools, self.unread = {**self.pools, **(found or {})}, UNKNOWN if found is None else None
        except InvokeFailed as failure:
            self.unread = str(failure)
            message = f"The cluster's pools could not be read: {failure}"
            report.unknown(
                "pools-unread", "cluster", message, "Let the deploying identity read the cluster's pools."
            )

    def _answer(self, resources: Iterable[Resource], report: Report) -> None:
        def answer(value: Any) -> None:
            if not isinstance(value, Lookup) or value in self.answers:
                return
            args = mapped(value.args, self._value)
            look_up: Callable[..., Any] = getattr(self.live, value.function)
            try:
                self.answers[value] = None if UNKNOWN in args else look_up(self.invoker, *args)
            except InvokeFailed as failure:
                message = f"A look-up that the pool depends on failed: {failure}"
                report.refuse(
                    Refusal("lookup-failed", None, message, "Check the cluster's ids and the permissions.")
                )
            except Refusal as refusal:
                report.refuse(refusal)

        for part in resources:
            mapped(part.inputs, answer)

    def _value(self, value: Any) -> Any:
        if isinstance(value, Lookup):
            return self.answers.get(value) or UNKNOWN
        if isinstance(value, Forwarded):
            known = getattr(self.plan.cluster, value.field)
            return (
                UNKNOWN
                if value.field in self.plan.spec.unknown
                else list(known)
                if isinstance(known, tuple)
                else known
            )
        return value


def _wait_for_dependencies(opts: pulumi.ResourceOptions) -> None:
    """A cluster that the same program makes must exist before it is asked about."""
    resources = wait(pulumi.Output.from_input(opts.depends_on or []).future()) or []
    for resource in resources if isinstance(resources, list) else [resources]:
        if isinstance(resource, pulumi.Resource):
            wait(resource.urn.future())


def _check_overrides(pool: PoolPlan, report: Report) -> None:
    """The installed SDK has the last word, and would say it with a traceback."""
    for part in pool.resources if pool.spec.overrides else ():
        for name in sdk.unknown_arguments(part.type, part.inputs):
            message = f"The installed SDK's {part.type} has no argument {name!r}."
            report.refuse(
                Refusal("override-unknown", "overrides", message, "Correct it, or upgrade the SDK.")
            )


def _missing_extra(cloud: Cloud, hub: str) -> Finding:
    from gpupools.scaffold.origin import requirement

    wanted = requirement([cloud.extra]) or sdk.module_name(cloud.package).replace("_", "-")
    report = Report(hub)
    message = f"{cloud.title} needs the extra gpupools[{cloud.extra}], which is not installed."
    report.error("extra-missing", "cluster.cloud", message, f"pip install '{wanted}'")
    return report.findings[0]


def _warn(findings: Iterable[Finding]) -> None:
    for found in findings:
        if not errors([found]):
            pulumi.log.warn(f"{'not checked: ' * (found.severity == 'unknown')}{found}")


def _failure(findings: Sequence[Finding]) -> pulumi.RunError:
    _warn(findings)
    return pulumi.RunError("\n".join(["gpupools changed no pool, because:", *map(str, errors(findings))]))
