"""The node count belongs to the autoscaler. A run sends none, or the one that it has just read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpupools.model.finding import Refusal
from gpupools.model.tree import at, leaves, within
from gpupools.planning.lifecycle.comparison import Comparison
from gpupools.planning.lifecycle.step import Step
from gpupools.planning.naming import canonical


def with_count(compared: Comparison, step: Step) -> Step:
    """For a pool that the state holds, and that stays."""
    case = compared.case
    cloud, pool, live, existing = case.cloud, case.pool, case.live, case.existing
    if cloud.count_path is None:
        return step
    ignoring = replace(step, ignored=(*step.ignored, cloud.count_path))
    if not cloud.sends_live_count:
        return ignoring

    # A provider sends the count with the rest of its block. On AKS that block is the whole pool.
    block = cloud.count_path.rpartition(".")[0]
    same_bounds = bool(block) and _block_stays(compared, block)
    # After a failed step the engine updates the pool with the state's inputs, whatever is ignored.
    if (same_bounds and compared.held.finished) if block else _pool_stays(compared, step.only):
        # A refresh may have put anything into the state's inputs, so on AKS all of them are ignored.
        step = ignoring if block else replace(ignoring, only=())
    elif existing.unread and not existing.pending:
        message = (
            "The pool's node count could not be read, and an update without it "
            f"could stop busy nodes: {existing.unread}"
        )
        raise Refusal(
            "count-unread", None, message, "Let the deploying identity read the pool, and try again."
        )
    if live is None:
        return step
    count = min(max(live.nodes, pool.min_nodes), pool.max_nodes)
    if count < live.nodes:
        lost = live.nodes - count
        message = f"The pool runs {live.nodes} nodes, and `maxNodes` stops {lost} of them with their pods."
        case.report.warning("nodes-stopped", "maxNodes", message, "Lower it when the pool is idle.")
    rolls = compared.template_changed and not compared.runs_our_template
    if block and not same_bounds and (rolls or any(map(compared.rolls, compared.changed))):
        message = (
            f"The new bounds are sent after the nodes have rolled, with the count of now ({count}). "
            "Nodes that the autoscaler adds meanwhile would be stopped."
        )
        fix = "Change the bounds in one `pulumi up`, and the rest in another."
        case.report.warning("count-after-roll", "maxNodes", message, fix)
    return replace(step, count=count)


def _block_stays(compared: Comparison, block: str) -> bool:
    """The provider compares with the state, or after `--refresh` with the cloud."""
    case, outputs = compared.case, compared.held.resource.outputs
    if case.live and case.live.bounds != (case.pool.min_nodes, case.pool.max_nodes):
        return False
    if not case.history.complete:
        return not any(within(path, block) for path in compared.changed)
    bounds = (path for path in compared.inputs if within(path, block) and path != case.cloud.count_path)
    return all(at(outputs, path) == compared.inputs[path] for path in bounds)


def _pool_stays(compared: Comparison, only: Sequence[str] | None) -> bool:
    case = compared.case
    # The engine updates a pool whose last operation failed, whatever is ignored.
    failed = compared.held.resource.outputs.get("provisioningState", "Succeeded") != "Succeeded"
    if failed or not compared.unchanged:
        return False
    if case.live is None:
        return True
    same_bounds = case.live.bounds == (case.pool.min_nodes, case.pool.max_nodes)
    return same_bounds and not (case.live.inputs and _drifted(compared, only, case.live.inputs))


def _drifted(compared: Comparison, only: Sequence[str] | None, actual: Mapping[str, Any]) -> bool:
    """Whether the cloud has another value for an input that an update would send."""
    cloud, inputs = compared.case.cloud, compared.case.pool.resource.inputs
    # Someone may have added a label or a tag, so those maps are compared whole.
    whole = {key: value for key, value in inputs.items() if within(key, *cloud.adopted_paths)}
    rest = {} if only else {key: value for key, value in inputs.items() if key not in whole}
    return any(
        canonical(found) != canonical(value)
        for path, value in (*whole.items(), *leaves(rest))
        if path != cloud.count_path and not compared.replaces(path)
        # Azure leaves out what is switched off.
        if (found := at(actual, path)) is not None or value
    )
