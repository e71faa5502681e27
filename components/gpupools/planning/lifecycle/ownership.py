"""Whose a pool is, and what must be true before it changes hands or goes."""

from gpupools import catalog
from gpupools.clouds.cloud import Cloud
from gpupools.model.finding import Refusal, Report
from gpupools.model.invoker import LivePool
from gpupools.model.memory import Standing
from gpupools.model.resource import POOL
from gpupools.model.spec import HubSpec
from gpupools.model.state import BOUND_ROLES, Held, History
from gpupools.planning.lifecycle.case import Case, HeldPool, Neighbour, held_pools, labelled_by

GOING_BACK = '"A replacement left by the first release" in docs/changing-pools.md'


def check(case: Case) -> None:
    """What stops a pool, be it made, adopted or released."""
    if len({each.qualifier for each in case.pools}) < len(case.pools):
        names = " and ".join(each.cloud_name for each in case.pools)
        message = f"This key and a former one each have a pool: {names}."
        fix = "Take `renamedFrom` out, remove the pool that is to go, and rename the other in a later run."
        raise Refusal("rename-conflict", "renamedFrom", message, fix)
    for pool in case.pools if case.pool.spec.manage else ():
        if pool.half_released and not case.is_gone(pool):
            raise _unfinished_release(pool)
    for neighbour in case.existing.neighbours:
        _check_neighbour(case, neighbour)
    _check_marked_for_deletion(case)


def check_leaving(cloud: Cloud, hub: HubSpec, history: History, report: Report) -> None:
    """What stops the removal of a key. Raises a Refusal."""
    pools = held_pools(cloud, hub, history)
    for pool in pools:
        if pool.half_released:
            raise _unfinished_release(pool)
    held = {pool.cloud_name for pool in pools}
    begun = {
        e.cloud_name
        for e in history.journal
        if e.standing == Standing.MADE and e.serial > history.serial and not e.in_state
    }
    for name in sorted(begun - held):
        message = f"A run that set out to make {name} did not finish. If that pool exists, it keeps running."
        fix = "If it does, delete it yourself."
        report.warning("pool-left-running", None, message, fix)


def leave_others(case: Case, in_doubt: bool = False) -> tuple[Held, ...]:
    """Says what becomes of the pools that the key no longer declares. Gives all that deleted ones need."""
    name, deleted = case.pool.cloud_name, []
    for other in case.others:
        if other.owned:
            check_unprotected(case, other)
        if other.standing == Standing.ADOPTED or (
            other.standing and other.records and other.records[-1].was_owned
        ):
            message = (
                f"This change forgets {other.cloud_name}, which keeps running and taking this pool's pods."
            )
            fix = "Delete it yourself, or keep its entry and give the new pool another key."
            case.report.warning("pool-left-running", "cloudName", message, fix)
        elif other.owned and not case.is_gone(other):
            deleted += case.bound_to(other.qualifier)
            if in_doubt:
                message = (
                    f"{other.cloud_name} is no longer declared, and stays until {name} is found to exist."
                )
                fix = "Deal with this pool's other findings, and run `pulumi up` again."
                case.report.warning("pool-left-running", None, message, fix)
            else:
                case.report.warning("pool-replaced", None, *_replacement(case, other, name))
    # Beside a released pool, an add-on in the state may be one that the stack no longer owns.
    if deleted and all(other.owned for other in case.others):
        deleted += [held for held in case.history.held if held.role not in BOUND_ROLES]
    return tuple(deleted)


def _replacement(case: Case, old: HeldPool, name: str) -> tuple[str, str]:
    where = "" if old.here else " in another cluster"
    message = f"This change replaces {old.cloud_name}{where} with {name}, and stops the work on it."
    first = old.records[-1].first_key if old.records else ""
    if case.held:
        message = (
            f"This run deletes {old.cloud_name}{where}, left by a replacement, and stops the work on it."
        )
        return message, "To keep it, declare the pool as it was when that one was made."
    if case.pool.spec.adopt:
        return message, "To keep both, adopt the other under a new key."
    if first and first != case.pool.first_name:
        return (
            message,
            f"To keep it, list its first key first: {_renamed_from(first, *case.pool.spec.renamed_from)}.",
        )
    return (
        message,
        "To let it finish, add a second pool with the same `profile`, and set this one `retiring`.",
    )


def check_unprotected(case: Case, pool: HeldPool) -> None:
    """The engine would refuse too, but only after it has made the new pool, or not under a fixed name."""
    if pool.records and pool.records[0].protect and not case.is_gone(pool):
        message = f"{pool.cloud_name} is protected, and this change would delete or drop it."
        fix = (
            "Undo the edit, deploy `protect: false` alone, and then make the edit. "
            "If you have run `pulumi state unprotect`, add `ignore: [pool-protected]`."
        )
        case.report.error("pool-protected", "protect", message, fix)


def check_labels(case: Case, live: LivePool) -> None:
    """The engine deletes what a key leaves behind, even if another key has just imported or read it."""
    labels = labelled_by(live)
    if labels is None or case.is_ours(live):
        return
    hub, key = labels
    message = (
        f"{case.pool.cloud_name} belongs to pool {key} of hub {hub}. If that entry made it, "
        "it is deleted when the entry goes, whoever has taken it over."
    )
    keep = (
        f"Add {_renamed_from(key)}" if hub == case.pool.hub.name else f"If this is hub {hub}, keep that name"
    )
    fix = (
        f"{keep}. If that entry had adopted or has released it, add `ignore: [cloud-name-moved]` for one run."
    )
    case.report.error("cloud-name-moved", "cloudName", message, fix)


def found(case: Case) -> LivePool:
    """The declared pool, which must exist."""
    pool, existing = case.pool, case.existing
    if case.live:
        return case.live
    if existing.pending:
        message = (
            f"Pool {pool.cloud_name} cannot be looked up while its cluster or its provider is not known."
        )
        raise Refusal("pool-not-found", "cloudName", message, "Deploy those first, and then add this pool.")
    if existing.unread:
        message = f"Pool {pool.cloud_name} could not be looked up: {existing.unread}"
        raise Refusal(
            "pool-not-found", "cloudName", message, "Let the deploying identity read it, and try again."
        )
    message = f"Pool {pool.cloud_name} was not found in cluster {pool.cluster.name}."
    raise Refusal("pool-not-found", "cloudName", message, "`gpupools adopt` lists the cluster's GPU pools.")


def check_description(case: Case, live: LivePool) -> None:
    """Quota and profiles follow the declaration, so it must be true of a pool that we did not make."""
    pool, machine = case.pool, case.pool.machine
    differences = {
        "machine": live.machine and live.machine.lower() != machine.name.lower() and live.machine,
        "gpu": live.gpu and not catalog.is_called(machine.gpu, live.gpu) and live.gpu,
        "gpuCount": live.gpu_count and live.gpu_count != machine.gpu_count and live.gpu_count,
        "spot": live.spot is not None and live.spot != pool.spec.spot and str(live.spot).lower(),
    }
    if actual := {key: value for key, value in differences.items() if value}:
        lines = ", ".join(f"`{key}: {value}`" for key, value in actual.items())
        message = f"The declaration does not describe {pool.cloud_name}, and that pool cannot change."
        raise Refusal("adopted-immutable", next(iter(actual)), message, f"Set {lines}.")


def unfinished_creation(name: str) -> Refusal:
    message = f"A run was cut off while it made {name}, and the state does not hold that pool yet."
    fix = "Run `pulumi up` with the pool as it was declared before this edit. Then make the edit."
    return Refusal("creation-unfinished", None, message, fix)


def _unfinished_release(pool: HeldPool) -> Refusal:
    message = f"A release of {pool.cloud_name} did not finish, so the stack may still own parts of it."
    fix = (
        f"Declare it with `cloudName: {pool.cloud_name}` and `manage: false`, run `pulumi up`, and then make "
        "this edit. If a part of it no longer exists, run `pulumi refresh` first."
    )
    return Refusal("release-unfinished", "manage", message, fix)


def _check_neighbour(case: Case, neighbour: Neighbour) -> None:
    """Two entries of one state must not own one thing: whichever goes would delete it."""
    pool, held = case.pool, neighbour.held
    if not (neighbour.key and neighbour.leaves is not None):
        # Another hub may lie in another project or account, which only its provider tells.
        same = case.live and held.role == POOL and held.id.lower() in ("", case.live.id.lower())
        if case.held or not same:
            return
    theirs = held_pools(case.cloud, pool.hub, neighbour.history)
    if held.role == POOL:
        theirs = [each for each in theirs if each.resource.urn == held.urn]
    if theirs and not any(
        each.here and (each.standing in (Standing.MADE, None) or each.half_released) for each in theirs
    ):
        return  # it only describes the pool, or has adopted it and will leave it in the cloud
    if not pool.spec.manage and neighbour.leaves is False:
        return
    name = pool.cloud_name if held.role == POOL else f"The add-on {held.id}"
    owner = (
        f"pool {neighbour.key} of hub {pool.hub.name}"
        if neighbour.key
        else f"the component {held.parent.name}"
    )
    message = f"{name} belongs to {owner}, and is deleted when that entry goes, whoever has taken it over."
    fix = "Keep the hub's name and the key, or release the pool under them in a run of its own first."
    if neighbour.key and neighbour.leaves is not False:
        fix = f"Add {_renamed_from(neighbour.history.first_key or neighbour.key, neighbour.key)}."
    if not pool.spec.manage and neighbour.leaves is None:
        case.report.warning("cloud-name-moved", "cloudName", message, f"If that entry is to go: {fix}")
    else:
        raise Refusal("cloud-name-moved", "cloudName", message, fix)


def _check_marked_for_deletion(case: Case) -> None:
    """No program can take back the mark that a replacement under one URN leaves on the old pool."""
    pool = case.pool
    marked = [record.cloud_name for record in case.marked_for_deletion]
    # If only the deletion had failed, the memory has moved on to the new pool, under the plain name.
    successor = any(each.standing == Standing.MADE and not each.qualifier for each in case.others)
    tried = any(record.cloud_name == pool.cloud_name for record in case.history.records)
    suspect = successor and not case.held and not tried and case.live and case.is_ours(case.live)
    if pool.cloud_name in marked or suspect or (marked and not pool.is_ours_to_make):
        name = marked[0] if marked else pool.cloud_name
        message = (
            f"{name} runs, and is not the state's present pool for this key. If a replacement stopped "
            "halfway, it is marked for deletion, and the next run that ends well deletes it."
        )
        fix = (
            f"To keep it, follow {GOING_BACK}. To go on, deploy the replacement as it was declared. If "
            '`pulumi stack export` has no `"delete": true`, add `ignore: [replacement-unfinished]` once.'
        )
        if "replacement-unfinished" not in case.report.ignore:
            raise Refusal("replacement-unfinished", None, message, fix)
    elif marked:
        message = f"This run deletes {marked[0]}, which an unfinished replacement marked for deletion."
        case.report.warning("replacement-unfinished", None, message, f"To keep it, follow {GOING_BACK}.")


def _renamed_from(*keys: str) -> str:
    listed = ", ".join(dict.fromkeys(keys))
    return f"`renamedFrom: [{listed}]`" if ", " in listed else f"`renamedFrom: {listed}`"
