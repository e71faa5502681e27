"""Two plans of one stack in, and out what `pulumi up` would do on the way from the first to the second."""

from collections.abc import Collection, Iterator

from gpupools import clouds
from gpupools.catalog.prices import PriceList
from gpupools.model.finding import Finding, Report
from gpupools.model.plan import HubPlan, PoolPlan
from gpupools.model.resource import Effect, Resource
from gpupools.planning.lifecycle.prediction import refusals
from gpupools.review.change import Change, Edit, worst
from gpupools.review.edits import additions, cluster_edits, pool_edits
from gpupools.review.effects import pool_effects, resource_effects
from gpupools.review.notes import planned_evictions, remarks
from gpupools.review.sizes import size_of


class Comparison:
    """`before` is None for a new stack. The pools in `unseen` are declared and could not be planned."""

    def __init__(
        self, before: HubPlan | None, after: HubPlan, prices: PriceList, unseen: Collection[str] = ()
    ) -> None:
        self.before, self.after, self.prices = before, after, prices
        self.changes: list[Change] = []
        self.findings: list[Finding] = []  # what is wrong with the step, though each plan is right

        leaving = {pool.name: pool for pool in (before.pools if before else ()) if pool.name not in unseen}
        pairs = [(_take_predecessor(pool, leaving), pool) for pool in after.pools]
        for old, new in pairs:
            refused = old is not None and self._refuse_step(old, new)
            if old and old.spec.manage and new.spec.manage and (refused or _stays_owned_alike(old, new)):
                self._update(old, new)
            elif old and old.spec.manage and not new.spec.manage and old.hub.name == new.hub.name:
                self._release(old, new)
            else:
                self._add(new, old, leaving.values())
                if old:
                    self._remove(old, new)
        for old in leaving.values():
            self._remove(old, None)
        self.changes += self._shared()

    def _refuse_step(self, old: PoolPlan, new: PoolPlan) -> bool:
        """Asks the rules that `pulumi up` applies, with the memory that deploying `old` would have left."""
        plain = old.is_ours_to_make and new.is_ours_to_make and not new.spec.image_release
        if plain or (old.hub.name, old.cluster.cloud) != (new.hub.name, new.cluster.cloud):
            return False
        found = refusals(old, new)
        self.findings += found
        return bool(found)

    def _add(self, new: PoolPlan, old: PoolPlan | None, leaving: Collection[PoolPlan]) -> None:
        edits = tuple(pool_edits(old, new, None) if old else additions(new.spec))
        size = size_of(new, self.prices)
        if not new.spec.manage:
            if edits:
                self.changes.append(
                    Change(new.hub.name, new.name, None, edits, notes=("It is only described.",))
                )
        elif new.spec.adopt:
            note = "It runs already. A second `pulumi up` adds the labels and taints."
            self.changes.append(Change(new.hub.name, new.name, Effect.IMPORT, edits, size, size, (note,)))
        else:
            self.changes.append(Change(new.hub.name, new.name, Effect.CREATE, edits, None, size))
        for other in leaving if new.spec.manage else ():
            self._check_rename(other, new)

    def _check_rename(self, old: PoolPlan, new: PoolPlan) -> None:
        report = self._report(new)
        fix = f"Add `renamedFrom: {_former_keys(old)}` to keep the pool."
        # The pool of that name is still there when this one is created, or is deleted once it is imported.
        if _same_place(old, new) and (not new.spec.adopt or old.is_ours_to_make):
            message = f"{new.cloud_name} exists already, as pool {old.name}, and cannot pass to another key."
            report.error("cloud-name-moved", "cloudName", message, fix)
        elif not new.spec.adopt and old.spec == new.spec:
            message = f"This looks like a new key for pool {old.name}, which would be deleted with its pods."
            report.warning("rename-undeclared", None, message, fix)

    def _remove(self, old: PoolPlan, successor: PoolPlan | None) -> None:
        size = size_of(old, self.prices)
        if not old.spec.manage:
            if successor is None:
                self.changes.append(
                    Change(old.hub.name, old.name, None, notes=("It is no longer described.",))
                )
        elif old.spec.adopt:
            self._release(old, None)
        else:
            self.changes.append(Change(old.hub.name, old.name, Effect.DELETE, before=size))
        if old.spec.manage and old.spec.protect:
            fix = "Set `protect: false` and deploy that. Then remove the pool."
            self._report(old).error("pool-protected", "protect", "Pulumi will refuse to drop this pool.", fix)

    def _release(self, old: PoolPlan, new: PoolPlan | None) -> None:
        size = size_of(old, self.prices)
        edits = tuple(pool_edits(old, new, None)) if new else ()
        note = "It keeps running with its add-ons, and is billed as before."
        self.changes.append(
            Change(old.hub.name, (new or old).name, Effect.RELEASE, edits, size, size, (note,))
        )

    def _update(self, old: PoolPlan, new: PoolPlan) -> None:
        effect = worst(pool_effects(old, new).values())
        edits = pool_edits(old, new, effect)
        if not (effect or edits):
            return
        if effect is Effect.REPLACE and not new.spec.adopt:
            self._check_replacement(old, new, edits)
        warnings = [] if effect in (Effect.REPLACE, None) else list(planned_evictions(old, new))
        sizes = size_of(old, self.prices), size_of(new, self.prices)
        notes = (*warnings, *remarks(old, new, effect, _same_place(old, new)))
        self.changes.append(
            Change(new.hub.name, new.name, effect, tuple(edits), *sizes, notes, bool(warnings))
        )

    def _check_replacement(self, old: PoolPlan, new: PoolPlan, edits: list[Edit]) -> None:
        report, renamed_hub = self._report(new), old.hub.name != new.hub.name
        if old.spec.protect and (new.spec.protect or renamed_hub):
            fix = "Undo the edit, or set `protect: false` and deploy that first."
            key = edits[0].key if edits else None
            report.error("pool-protected", key, "Pulumi will refuse to replace this pool.", fix)
        if renamed_hub and _same_place(old, new):
            message = (
                f"Under a new hub name the pool {new.cloud_name} is created again, and it exists already."
            )
            report.error(
                "cloud-name-moved", "cloudName", message, "Keep `gpupools:hub`, or change `cloudName`."
            )

    def _shared(self) -> Iterator[Change]:
        """One row for each provider's share of the hub's own resources."""
        before, after = self.before, self.after
        cloud = clouds.rules(after.cluster.cloud)
        edits = cluster_edits(before.spec, after.spec) if before else []
        old, new = _by_package(before), _by_package(after)
        moved = before is not None and (before.name, _cluster(before)) != (after.name, _cluster(after))
        for package in old | new:
            if package != "kubernetes" and any(change.effect for change in self.changes):
                continue  # a role comes and goes with the pools that use it
            if package not in old or package not in new:
                effect: Effect | None = Effect.CREATE if package in new else Effect.DELETE
            elif moved:
                effect = Effect.REPLACE
            else:
                effect = worst(resource_effects(cloud, old[package], new[package]).values())
            if effect:
                role = min((part.role for part in new.get(package) or old[package]), key=len)
                yield Change(after.name, None, effect, tuple(edits), resource=role)

    def _report(self, pool: PoolPlan) -> Report:
        return Report(self.after.name, pool.name, findings=self.findings)


def _take_predecessor(pool: PoolPlan, leaving: dict[str, PoolPlan]) -> PoolPlan | None:
    names = (pool.name, *reversed(pool.spec.renamed_from))
    return next((leaving.pop(name) for name in names if name in leaving), None)


def _stays_owned_alike(old: PoolPlan, new: PoolPlan) -> bool:
    """An adopted pool is never replaced: under a new hub name it is let go and taken over again."""
    return old.spec.adopt == new.spec.adopt and (not new.spec.adopt or old.hub.name == new.hub.name)


def _same_place(old: PoolPlan, new: PoolPlan) -> bool:
    return (old.cloud_name, _cluster(old)) == (new.cloud_name, _cluster(new))


def _cluster(plan: HubPlan | PoolPlan) -> tuple[str | None, ...]:
    cluster = plan.cluster
    return cluster.cloud, cluster.location, cluster.resource_group, cluster.name


def _former_keys(pool: PoolPlan) -> str:
    return f"[{', '.join((*pool.spec.renamed_from, pool.name))}]" if pool.spec.renamed_from else pool.name


def _by_package(plan: HubPlan | None) -> dict[str, list[Resource]]:
    grouped: dict[str, list[Resource]] = {}
    for part in plan.resources if plan else ():
        grouped.setdefault(part.package, []).append(part)
    return grouped
