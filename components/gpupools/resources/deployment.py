"""From a survey to registered resources, for a hub or for a pool alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi

from gpupools.model.finding import Refusal, Report
from gpupools.model.memory import Memory, Standing
from gpupools.model.plan import PoolPlan
from gpupools.model.resource import POOL
from gpupools.model.state import GROUP_TAG, ROLES, TEMPLATE, Held, History, child_name
from gpupools.model.tree import put
from gpupools.planning.lifecycle import Step
from gpupools.planning.lifecycle.add_ons import widened
from gpupools.planning.lifecycle.cluster import declared_cluster, with_upsert
from gpupools.resources import engine, remember, sdk
from gpupools.resources.children import Children
from gpupools.resources.cluster_access import ClusterAccess, kubeconfig
from gpupools.resources.decisions import decide
from gpupools.resources.recall import Holder
from gpupools.resources.surroundings import Surroundings
from gpupools.resources.survey import Survey


@dataclass(frozen=True)
class Deployed:
    outputs: dict[str, Any]  # under their wire names
    memory: pulumi.Output[str]


def deploy(
    survey: Survey, around: Surroundings, holders: Mapping[str, Holder]
) -> tuple[dict[str, Deployed], pulumi.Output[str] | None]:
    """Each pool under its holder, and what they share under the root, whose memory is returned too."""
    plan, root = survey.plan, around.root
    pools = plan.pools
    if around.alone:  # then what a hub would share is the pool's own
        pools = tuple(pool._replace(resources=(*plan.resources, *pool.resources)) for pool in pools)
    leaving = around.leaving(holders.values())
    histories = [*(holder.history for holder in holders.values()), *leaving.values()]
    steps = decide(survey, around, pools, holders, leaving)

    # A released pool still needs the hub's node role, so from then on the hub deletes nothing that it shares.
    records = [*(step.record for step in steps), *(record for each in histories for record in each.records)]
    kept = any(record.was_owned for record in records) or _is_kept(root.history)
    access = _kubernetes(survey, around, pools, histories, kept or any(s.keep_unless_made for s in steps))
    remember.write_journals(survey, zip((holders[pool.name] for pool in pools), steps, strict=True))

    shared = Children(survey, root, access)
    shared_memory = None if around.alone else _share(shared, kept)
    deployed = {}
    for pool, step in zip(pools, steps, strict=True):
        children = Children(survey, holders[pool.name], access, shared.made, step.record.qualifier)
        if pool.spec.manage:
            _create(children, pool, step)
        else:
            _release(children, pool, step)
        keep = partial(_keep_the_old, children, None if around.alone or kept else shared, step)
        if step.keep_anyway:
            keep()
        memory = partial(_finish, children, step, keep)
        deployed[pool.name] = Deployed(_outputs(children, pool), remember.memory_output(children, memory))
    return deployed, shared_memory


def _is_kept(history: History) -> bool:
    return history.memory is not None and history.memory.standing == Standing.RELEASED


def _kubernetes(
    survey: Survey,
    around: Surroundings,
    pools: Sequence[PoolPlan],
    histories: Sequence[History],
    touches_old: bool,
) -> ClusterAccess:
    """`touches_old` says that the run may read or keep add-ons that the plan no longer has."""
    root = around.root
    types = [
        part.type for parts in (survey.plan.resources, *(pool.resources for pool in pools)) for part in parts
    ]
    if touches_old:
        types += [held.urn.type for history in (root.history, *histories) for held in history.held]
    report, config = Report(survey.plan.name), None
    try:
        config = kubeconfig(survey) if any(token.startswith("kubernetes:") for token in types) else None
    except Refusal as refusal:
        report.refuse(refusal)
    cluster = declared_cluster(
        survey.cloud, survey.located, root.history, [*histories, *around.former_pools()]
    )
    own = list(zip(survey.plan.pools, histories, strict=False))
    cluster = with_upsert(cluster, survey.plan, root.history, own, report)
    survey.announce(report.findings)
    return ClusterAccess(survey, root, config, cluster)


def _share(children: Children, kept: bool) -> pulumi.Output[str]:
    history = children.holder.history
    for part in children.survey.plan.resources:
        children.create(part, pulumi.ResourceOptions(retain_on_delete=kept or None))
    # What has left the plan is let go. Once that is remembered, it is no longer among the memory's ids.
    for held in history.held if kept else ():
        owned = not _is_kept(history) or (history.memory and held.role in history.memory.ids)
        if owned and held.in_cloud and not children.has(held):
            children.let_go(held)

    async def memory() -> Memory | None:
        ids = await remember.known_ids(children)
        done = await remember.all_were_read(children.read_once)
        return (
            Memory(Standing.RELEASED if kept else Standing.MADE, children.holder.name, ids=ids)
            if done
            else None
        )

    return remember.memory_output(children, memory)


def _create(children: Children, pool: PoolPlan, step: Step) -> None:
    cloud, spec, history = children.survey.cloud, pool.spec, children.holder.history
    for part in pool.resources:
        # An adopted pool outlives the stack, so what serves it must too.
        opts = pulumi.ResourceOptions(retain_on_delete=spec.adopt or None)
        if part.role == POOL:
            outside = () if step.only is None else sdk.paths_outside(part.type, step.only)
            if cloud.count_path and step.count is not None:
                part = part._replace(inputs=put(part.inputs, cloud.count_path, step.count))
            opts.ignore_changes = [*step.ignored, *outside]
            opts.replace_on_changes = list(cloud.replace_on_changes) if step.only is None else []
            opts.delete_before_replace = step.delete_first
            opts.import_ = step.existing_id
        # A batch pool's queue and job definition would be deleted ahead of it.
        if part.role == POOL or (POOL in children.made and part.role != GROUP_TAG):
            opts.protect = step.record.protect or None
        if part.package == "kubernetes":
            part = widened(part, history.find(part.role, children.kubernetes.cluster.qualifier), pool)
        children.create(part, opts, respelt=bool(spec.overrides))
    for record, import_id in step.take_back:
        bound = (held for held in history.held if held.qualifier == record.qualifier)
        needed = children.keep(held for held in bound if held.role == TEMPLATE)
        children.as_it_is(cloud.pool_type, POOL, record.qualifier, needed, import_id)


def _release(children: Children, pool: PoolPlan, step: Step) -> None:
    assert step.existing_id is not None
    holder, token = children.holder, pool.resource.type
    held = holder.history.find(POOL, step.record.qualifier)
    name = held.urn.name if held else child_name(holder.name, POOL, step.record.qualifier)
    children.made[POOL], children.types[POOL] = children.read(name, token, step.existing_id), token
    # The rest is read only once, so that its new owner is free to delete it.
    for each in step.let_go:
        children.let_go(each)


async def _finish(children: Children, step: Step, keep_the_old: Callable[[], None]) -> Memory | None:
    """Waits for the pool, and gives what to remember of it."""
    # A run goes on under `--continue-on-error` and `--target`, and deletes what the program has left out.
    if step.keep_unless_made and not await engine.succeeded(children.made[POOL]):
        keep_the_old()
    return await remember.pool_memory(children, step)


def _keep_the_old(children: Children, shared: Children | None, step: Step) -> None:
    needed = shared.keep(sorted(shared.holder.history.held, key=_order)) if shared else []
    children.keep(sorted(step.keep_unless_made, key=_order), needed)


def _order(held: Held) -> int:
    return ROLES.index(held.role)


def _outputs(children: Children, pool: PoolPlan) -> dict[str, Any]:
    return {
        **pool.summary,
        "profile": pool.profile,
        **children.values(children.survey.cloud.outputs(pool)),
    }
