"""Overrides that replace a pool and are no part of its name."""

import pytest

from tests.planning.override_pools import overriding
from tests.support.engine import Project
from tests.support.plans import values


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cloud", "path", "value"),
    [
        ("gke", "nodeConfig.ephemeralStorageConfig.localSsdCount", 1),
        ("gke", "nodeConfig.gpudirectStrategy", "RDMA"),
        ("aks", "podIPAllocationMode", "StaticBlock"),
    ],
)
def test_the_preview_warns_that_the_pool_is_deleted_first_unless_the_generation_changes(
    cloud, path, value, tmp_path
):
    project = Project(tmp_path)
    project.configure(values(cloud, same={"gpu": "t4"}, new={"gpu": "t4"}))
    before = {key: entry["cloudName"] for key, entry in project.up().outputs["pools"].items()}

    edited = {"same": overriding({path: value}), "new": overriding({path: value}, generation="2")}
    project.configure(values(cloud, **edited))
    (warning,) = (text for text in project.preview().messages("warning") if "[deleted-first]" in text)
    assert "pool same" in warning and path in warning

    done = project.up()
    renamed = done.outputs["pools"]["new"]["cloudName"]
    events = [(event.action, event.name) for event in done.happened]
    assert [action for action, name in events if name == before["same"]] == ["delete", "create"]
    assert events.index(("create", renamed)) < events.index(("delete", before["new"]))
