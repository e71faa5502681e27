"""The checks that need the stack's state, and the step that each pool then takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpupools.model.finding import Refusal, Report
from gpupools.model.plan import PoolPlan
from gpupools.model.resource import POOL
from gpupools.model.state import History, Urn
from gpupools.planning.lifecycle import Existing, Step, check_leaving, held_pools, next_step
from gpupools.resources import engine
from gpupools.resources.invoke import wait
from gpupools.resources.recall import Holder
from gpupools.resources.surroundings import Surroundings
from gpupools.resources.survey import UNKNOWN, Survey


def decide(
    survey: Survey,
    around: Surroundings,
    pools: Sequence[PoolPlan],
    holders: Mapping[str, Holder],
    leaving: Mapping[str, History],
) -> list[Step]:
    """Each pool's step. An error raises before any cloud resource is registered."""
    cloud, hub = survey.cloud, survey.located
    hub_report = Report(hub.name)
    histories = [holder.history for holder in holders.values()]
    names = [record.cloud_name for history in histories for record in history.records]
    names += [pool.cloud_name for history in histories for pool in held_pools(cloud, hub, history)]
    survey.read_pools(names, hub_report)
    steps = []
    for pool in pools:
        holder = holders[pool.name]
        report = Report(hub.name, pool.name, pool.spec.ignore, hub_report.findings)
        neighbours = list(around.neighbours(pool, holder))
        existing = Existing(survey.pools, survey.unread, holder.history, survey.unread == UNKNOWN, neighbours)
        existing = replace(existing, retained=bool(survey.opts.retain_on_delete))
        spec = pool.spec.model_copy(update={"protect": True}) if survey.opts.protect else pool.spec
        try:
            _check_renamed(holder)
            steps.append(
                next_step(
                    cloud, pool._replace(hub=hub, spec=spec), survey.settled(pool.resources), existing, report
                )
            )
            _check_parent(holder, steps[-1], pool)
        except Refusal as refusal:
            report.refuse(refusal)
    for key, history in leaving.items():
        report = Report(hub.name, key, findings=hub_report.findings)
        try:
            check_leaving(cloud, hub, history, report)
        except Refusal as refusal:
            report.refuse(refusal)
    survey.announce(hub_report.findings)
    return steps


def _check_renamed(holder: Holder) -> None:
    """The engine leaves an untargeted component under its old name, and then finds no parent for a child."""
    if holder.former_names and not engine.is_mocked():
        name = Urn.parse(wait(holder.component.urn.future()) or "").name
        if name != holder.name:
            message = f"This run leaves out the rename of {name} to {holder.name}, which Pulumi cannot skip."
            fix = f"Run it without `--target` and `--exclude`, or add `--target '**::{holder.name}**'`."
            raise Refusal("rename-skipped", "renamedFrom", message, fix)


def _check_parent(holder: Holder, step: Step, pool: PoolPlan) -> None:
    """A read takes no alias, and a parent's type is part of the URN."""
    held = holder.history.find(POOL, step.record.qualifier)
    if not pool.spec.manage and step.record.was_owned and held and held.parent.types != holder.urns[0].types:
        message = "A pool that gets a new parent and is released at once would be deleted."
        raise Refusal(
            "release-unsafe", "manage", message, "Move it in one `pulumi up`, and release it in the next."
        )
