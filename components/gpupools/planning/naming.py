"""A pool's name in its cloud, derived from the inputs that its cloud lists in `named_by`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from gpupools.clouds.cloud import Cloud
from gpupools.model.finding import Report
from gpupools.model.names import digest
from gpupools.model.plan import PoolPlan
from gpupools.model.resource import Forwarded, Lookup, Ref
from gpupools.model.tree import leaves, loose, within


def cloud_name(cloud: Cloud, pool: PoolPlan, inputs: Mapping[str, Any], report: Report) -> str:
    spec = pool.spec
    if spec.cloud_name:
        if not cloud.names.allows(spec.cloud_name):
            message = f"{cloud.title} does not accept {spec.cloud_name!r} as a pool's name."
            report.error("cloud-name-invalid", "cloudName", message, f"Use {cloud.names.description}.")
        return spec.cloud_name
    fixed = {loose(path): canonical(value) for path, value in leaves(inputs) if _feeds_name(cloud, path)}
    return cloud.names.make(
        pool.hub.name, pool.first_name, digest(pool.hub.name, pool.first_name, fixed, length=5)
    )


@lru_cache(maxsize=4096)
def _feeds_name(cloud: Cloud, path: str) -> bool:
    return within(path, *cloud.named_by)


def canonical(value: Any) -> Any:
    """One value for all the ways to write it, which a provider would not tell apart."""
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, Ref):
        return f"<{value.role}>"
    if isinstance(value, Forwarded):
        return f"<cluster {value.field}>"
    if isinstance(value, Lookup):
        return [canonical(argument) for argument in value.args]
    if isinstance(value, Mapping):
        return {loose(str(key)): canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [canonical(item) for item in value]
        return sorted(items) if all(isinstance(item, str) for item in items) else items
    return int(value) if isinstance(value, float) and value.is_integer() else value
