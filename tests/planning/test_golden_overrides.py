"""
Names and inputs of pools that use `overrides` are frozen too, and so is what would replace an add-on.

`python -m tests.planning.test_golden_overrides` adds the declarations that have no record yet, and
rewrites none.
"""

import json
from pathlib import Path
from typing import get_args

import pytest
from pydantic.alias_generators import to_snake

from gpupools import clouds
from gpupools.model.finding import errors
from gpupools.model.names import digest
from gpupools.model.spec import CloudName
from gpupools.model.tree import at
from gpupools.planning.naming import canonical
from tests.planning.override_pools import BY_KEY, NAMING, NOT_NAMING, overriding
from tests.support.plans import plan

GOLDEN = Path(__file__).with_name("golden_overrides.jsonl")


def identity(part):
    """An add-on may be corrected in place, so only what would replace it is pinned."""
    place = part.inputs.get("metadata", part.inputs)
    return [part.type, place["name"], place.get("namespace"), at(part.inputs, "spec.selector")]


def sent(cloud, keys):
    rules = clouds.rules(cloud)
    hub = plan(cloud, gpu=keys, cluster={"operator": "install"} if "operator" in keys.values() else None)
    assert not errors(hub.findings), "\n".join(map(str, hub.findings))
    (pool,) = hub.pools
    return {"cloudName": pool.cloud_name} | {
        part.role: digest(part.type, canonical(part.inputs))
        if part.package == rules.package
        else identity(part)
        for part in (*hub.resources, *pool.resources)
    }


def declarations(cloud):
    """Each with the input of the name that it sets, if it is about one."""
    naming, others = NAMING[cloud], NOT_NAMING[cloud]
    yield from ((path, overriding({path: value})) for path, value in naming.items())
    yield from ((path, {"gpu": "t4", **keys}) for path, keys in BY_KEY[cloud].items())
    yield from ((None, overriding({path: value})) for path, value in others.items())
    yield None, overriding(naming | others)
    yield None, overriding({to_snake(path): value for path, value in naming.items()})
    if clouds.rules(cloud).kubernetes:
        operator = {"driver": "operator", "os": "ubuntu"} if cloud != "eks" else {"devicePlugin": "operator"}
        yield None, overriding(others, timeSlicing=2, **operator)


def recorded(cloud):
    records = map(json.loads, GOLDEN.read_text().splitlines())
    return [record for name, *record in records if name == cloud]


@pytest.mark.parametrize("cloud", get_args(CloudName))
def test_what_a_declaration_with_overrides_sends_never_changes(cloud):
    records = [(keys, expected) for _, keys, expected in recorded(cloud)]
    assert len(records) > 10
    assert [(keys, sent(cloud, keys)) for keys, _ in records] == records


@pytest.mark.parametrize("cloud", get_args(CloudName))
def test_no_path_joins_or_leaves_the_inputs_of_a_name(cloud):
    assert set(clouds.rules(cloud).named_by) == {path for path, _, _ in recorded(cloud) if path}


if __name__ == "__main__":
    GOLDEN.touch()
    for cloud in get_args(CloudName):
        known = [record[:2] for record in recorded(cloud)]
        with GOLDEN.open("a") as file:
            for path, keys in declarations(cloud):
                if [path, keys] not in known:
                    print(json.dumps([cloud, path, keys, sent(cloud, keys)]), file=file)
