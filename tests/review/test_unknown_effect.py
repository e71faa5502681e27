"""An input that no table classifies is never said to change in place."""

import pytest

from gpupools import clouds
from gpupools.cli.diff import _print_tables
from gpupools.model.resource import Effect
from gpupools.review.markdown import markdown
from tests.review.test_preview import by_pool, read
from tests.review.test_preview_steps import printed, step

PATH = "forceUpdateVersion"
OVERRIDE = {"overrides": {PATH: True}}


@pytest.fixture(autouse=True)
def unclassified(monkeypatch):
    """As if the SDK had just gained this argument."""
    rules = type(clouds.rules("eks"))
    known = rules.effect
    monkeypatch.setattr(
        rules, "effect", lambda self, kind, path: Effect.UNKNOWN if path == PATH else known(self, kind, path)
    )


def test_it_ranks_between_what_stops_pods_and_what_does_not(repo):
    t4 = {"gpu": "t4"}
    repo.declare("eks", a=t4, b=t4, c=t4, d=t4)
    repo.commit()
    repo.declare(
        "eks",
        a=t4 | {"minNodes": 1},
        b=t4 | OVERRIDE | {"maxNodes": 3},
        c=t4 | OVERRIDE | {"spot": True},
        d=t4,
    )
    rows = [
        (each["pool"], each["effect"], each["stopsPods"], each["mayStopPods"])
        for each in repo.diff()["changes"]
    ]
    assert rows == [
        ("c", "replace", True, True),
        ("b", "unknown", False, True),
        ("a", "in-place", False, False),
    ]
    comment = repo.run().stdout
    assert "1 to replace, 1 with unknown effect, 1 to update in place" in comment
    assert "> Running pods may stop in `geo/b`." in comment
    assert f"| **unknown**<br>It is not known whether a change to `{PATH}` rolls" in comment


def test_a_preview_says_so_too_unless_the_engine_replaces_the_pool(capsys):
    update = printed(step("update", {}, {PATH: True}))
    assert by_pool(update)["t4"]["effect"] == "unknown"
    _print_tables(read(update))
    for text in (capsys.readouterr().out, markdown(read(update))):
        assert "Running pods may stop in" in text and "unknown" in text and "in place" not in text
    change = by_pool(printed(step("replace", {}, {PATH: True}, replaceReasons=[PATH])))["t4"]
    assert (change["effect"], change["forcedBy"]) == ("replace", [PATH])
