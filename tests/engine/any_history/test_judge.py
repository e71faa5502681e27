"""The judge of histories objects to each kind of loss, and to nothing that was asked for."""

from types import SimpleNamespace

import pytest

from gpupools.sandbox.cloud import Event, Item
from gpupools.sandbox.providers import aws
from tests.engine.any_history.judge import Judge
from tests.engine.any_history.steps import Step, cloud_name

T4 = {"gpu": "t4", "maxNodes": 4}
SPOT = T4 | {"spot": True}
OLD, NEW = (cloud_name("eks", "a", entry) for entry in (T4, SPOT))
RELEASED = T4 | {"cloudName": OLD, "manage": False}
TEMPLATE = Item(aws.TEMPLATE, {}, id="lt-1")


def group(nodes):
    return Item(aws.NODE_GROUP, {"launchTemplate": {"id": "lt-1"}}, OLD, nodes=nodes)


def objections(judge, entry, did=(), before=(), after=(), fail=()):
    happened = [Event(action, aws.NODE_GROUP, name, 3) for action, name in did]
    step = Step("", {"a": entry} if entry else {}, fail=list(fail))
    harms = judge.harms(step, SimpleNamespace(ok=not fail, happened=happened), False, before, after)
    return [harm.wrong for harm in harms]


@pytest.fixture
def judge():
    judge = Judge("eks")
    objections(judge, T4, [("create", OLD)])
    return judge


@pytest.mark.parametrize(
    ("entry", "did", "fail", "wrong"),
    [
        (None, [("delete", OLD)], [], None),
        (T4, [("delete", OLD)], [], "it is declared"),
        (SPOT | {"cloudName": OLD}, [("delete", OLD), ("create", OLD)], [], None),
        (SPOT, [("create", NEW), ("delete", OLD)], [], None),
        (SPOT, [("delete", OLD), ("create", NEW)], [], f"its replacement {NEW} was not made"),
        (SPOT, [("create", NEW), ("delete", OLD)], ["create:half"], f"its replacement {NEW} was not made"),
        (T4 | {"diskGb": 200}, [("roll", OLD)], [], None),
        (T4 | {"maxNodes": 6}, [("roll", OLD)], [], "no edit asked for that"),
    ],
)
def test_a_deletion_or_a_roll_must_be_asked_for(judge, entry, did, fail, wrong):
    assert objections(judge, entry, did, fail=fail) == [wrong]


@pytest.mark.parametrize(
    ("entry", "wrong"),
    [(RELEASED, "it was adopted or released"), (T4 | {"protect": True}, "it was protected")],
)
def test_removing_an_entry_does_not_ask_for_every_deletion(judge, entry, wrong):
    objections(judge, entry)
    assert objections(judge, None, [("delete", OLD)]) == [wrong]


@pytest.mark.parametrize(
    ("most", "after", "wrong"),
    [
        (2, [group(2), TEMPLATE], [None]),
        (2, [group(0), TEMPLATE], ["`maxNodes` did not ask for that"]),
        (4, [group(3)], ["it is declared"]),
        (4, [group(3), TEMPLATE], []),
    ],
)
def test_a_pool_keeps_its_nodes_and_what_it_needs(judge, most, after, wrong):
    assert objections(judge, T4 | {"maxNodes": most}, [], [group(3), TEMPLATE], after) == wrong
