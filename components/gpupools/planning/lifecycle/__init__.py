"""How a planned pool meets what exists: what to send, what to leave alone, and what to refuse."""

from collections.abc import Sequence

from gpupools.clouds.cloud import Cloud
from gpupools.model.finding import Report
from gpupools.model.plan import PoolPlan
from gpupools.model.resource import Resource
from gpupools.planning.lifecycle import adopting, making, ownership, predecessors, releasing
from gpupools.planning.lifecycle.case import Case, Existing, Neighbour, held_pools, moved, place_of
from gpupools.planning.lifecycle.ownership import check_leaving
from gpupools.planning.lifecycle.step import Step, journalled

__all__ = ["Existing", "Neighbour", "Step", "check_leaving", "held_pools", "moved", "next_step", "place_of"]


def next_step(
    cloud: Cloud, pool: PoolPlan, resources: Sequence[Resource], existing: Existing, report: Report
) -> Step:
    """`resources` are the pool's, with the values of look-ups and Outputs filled in. Raises a Refusal."""
    case = Case(cloud, pool, resources, existing, report)
    ownership.check(case)
    predecessors.check_marked_for_deletion(case)
    decide = releasing.release if not pool.spec.manage else adopting.adopt if pool.spec.adopt else making.make
    return journalled(case, decide(case))
