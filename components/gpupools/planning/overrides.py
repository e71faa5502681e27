"""The escape hatch into the cloud resource's own arguments."""

from collections.abc import Mapping
from typing import Any

from gpupools.clouds.cloud import Cloud
from gpupools.model.finding import Refusal, Report, did_you_mean
from gpupools.model.resource import Effect
from gpupools.model.tree import leaves, loose, merged, within


def overridden(
    cloud: Cloud, inputs: Mapping[str, Any], overrides: Mapping[str, Any], report: Report
) -> Mapping[str, Any]:
    if not overrides:
        return inputs
    arguments = {loose(name): name for name in cloud.arguments}
    for name in overrides:
        if loose(name) not in arguments:
            fix = f"{did_you_mean(name, cloud.arguments)}Use the arguments of {cloud.pool_type}."
            report.error(
                "override-unknown", f"overrides.{name}", f"The resource has no argument {name!r}.", fix
            )
    owned = {
        cloud.name_path: "cloudName",
        **dict.fromkeys(cloud.cluster_paths, "gpupools:cluster"),
        **cloud.owned,
    }
    for path, _ in leaves(overrides):
        if any(within(own, path) and not within(path, own) for own in owned):
            message = f"{path} is a map that holds the pool's own settings, so it cannot be replaced whole."
            raise Refusal("override-conflict", f"overrides.{path}", message, "Name the keys below it.")
        if key := next((key for own, key in owned.items() if within(path, own)), None):
            message = f"Overriding {path} would leave the checks and the profiles describing another pool."
            report.error("override-conflict", f"overrides.{path}", message, f"Use `{key}`.")
    return merged(inputs, {arguments.get(loose(name), name): value for name, value in overrides.items()})


def check_effects(cloud: Cloud, overrides: Mapping[str, Any], report: Report) -> None:
    """Reports each override of which no table says whether a change to it stops the pool's nodes."""
    for path, value in leaves(overrides):
        refused = not within(path, *cloud.arguments) and "override-unknown" not in report.ignore
        if value is not None and not refused and cloud.override_effect(path) is Effect.UNKNOWN:
            message = f"It is not known whether a change to {path} rolls the nodes or replaces the pool."
            fix = (
                "Check its spelling, and try a change on an idle pool first. "
                "Then add `ignore: [override-effect-unknown]`."
            )
            report.unknown("override-effect-unknown", f"overrides.{path}", message, fix)
