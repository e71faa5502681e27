"""`diff` finds a base that is hard to find, or says that it is unknown. It never calls an old pool new."""

import json
import shutil
import subprocess
import sys

import pytest

T4 = {"gpu": "t4", "ignore": ["machine-retiring"]}
TRUTH = {"a": "replace", "b": "delete"}
SECRET = {"secure": "v1:ciphertext"}


@pytest.fixture
def deployed(repo):
    repo.declare(a=T4, b=T4)
    repo.commit()
    return repo


def edit(repo):
    repo.declare(a=T4 | {"spot": True})


def move(repo, folder, monkeypatch):
    target = (repo.root / folder).resolve()
    target.mkdir(exist_ok=True)
    for name in ("Pulumi.yaml", "stacks"):
        shutil.move(repo.root / name, target)
    repo.root = target
    monkeypatch.chdir(target)


def into_submodule(repo, folder="stacks"):
    origin = repo.root.parent / "origin"
    shutil.move(repo.root / folder, origin)
    for command in (["init"], ["add", "--all"], ["commit", "--message", "first"]):
        repo.git("-C", origin, *command)
    repo.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", origin, folder)
    repo.commit()


def commit_both(repo):
    repo.git("-C", "stacks", "commit", "--all", "--message", "change")
    repo.commit()


def assert_unknown(diff, says):
    [finding] = [each for each in diff["findings"] if each["code"] == "base-unreadable"]
    assert finding["severity"] == "unknown"
    assert says in f"{finding['message']} {finding['fix']}"
    assert not {"create", "import"} & set(diff.effects.values())
    assert "added" not in [stack["status"] for stack in diff["stacks"]]


def test_a_project_that_moves_is_compared_with_its_former_self(deployed, monkeypatch):
    for folder in ("infra", "../other", ".."):
        move(deployed, folder, monkeypatch)
        assert deployed.diff()["stacks"] == []
        edit(deployed)
        diff = deployed.diff()
        assert (diff.effects, diff.codes) == (TRUTH, [])
        deployed.declare(a=T4, b=T4)
        deployed.commit()


def test_a_project_that_moves_and_is_renamed(deployed, monkeypatch):
    move(deployed, "infra", monkeypatch)
    deployed.write("Pulumi.yaml", "name: other\nstackConfigDir: stacks\n")
    edit(deployed)
    diff = deployed.diff()
    assert (diff.effects, diff.codes) == (TRUTH, ["project-renamed"])


def test_a_project_that_moves_and_is_mended(deployed, monkeypatch):
    good = (deployed.root / "Pulumi.yaml").read_text()
    deployed.write("Pulumi.yaml", "name: [")
    deployed.commit()
    move(deployed, "infra", monkeypatch)
    deployed.write("Pulumi.yaml", good)
    edit(deployed)
    assert deployed.diff().effects == TRUTH


@pytest.mark.parametrize(
    ("name", "stack", "is_new"), [("other", "geo", True), ("pools", "bio", True), ("pools", "geo", False)]
)
def test_a_second_project_is_new_unless_pulumi_takes_it_for_the_first(
    deployed, monkeypatch, name, stack, is_new
):
    deployed.root /= "second"
    (deployed.root / "stacks").mkdir(parents=True)
    monkeypatch.chdir(deployed.root)
    deployed.write("Pulumi.yaml", f"name: {name}\nstackConfigDir: stacks\n")
    deployed.declare(stack=stack, a=T4)
    diff = deployed.diff()
    if is_new:
        assert (diff.effects, diff.codes) == ({"a": "create"}, [])
    else:
        assert_unknown(diff, "same Pulumi project")


def test_stacks_in_a_submodule(deployed):
    into_submodule(deployed)
    assert deployed.diff()["stacks"] == []
    edit(deployed)
    assert deployed.diff().effects == TRUTH
    commit_both(deployed)
    deployed.declare(stack="new", c=T4)
    diff = deployed.diff("--base", "HEAD^")
    assert (diff.effects, diff.codes) == (TRUTH | {"c": "create"}, [])


def test_the_look_back_reaches_into_a_submodule(deployed):
    into_submodule(deployed)
    deployed.declare(a=T4, b=T4, c=T4)
    commit_both(deployed)
    deployed.path().write_text("config: [")
    commit_both(deployed)
    edit(deployed)
    assert deployed.diff().effects == TRUTH | {"c": "delete"}


@pytest.mark.parametrize("submodule", [False, True])
@pytest.mark.parametrize("link", ["stacks", "stacks/Pulumi.geo.yaml"])
def test_the_base_and_the_look_back_follow_a_link(deployed, link, submodule):
    (deployed.root / "stacks").rename(deployed.root / "real")
    if submodule:
        into_submodule(deployed, "real")
    (deployed.root / link).parent.mkdir(exist_ok=True)
    (deployed.root / link).symlink_to("real" if link == "stacks" else "../real/Pulumi.geo.yaml")
    deployed.commit()
    more = {"a": T4, "b": T4, "c": T4}
    for pools in (more, {"a": {"gpu": "t44"}}):
        deployed.declare(**pools)
        if submodule:
            deployed.git("-C", "real", "commit", "--all", "--message", "change")
        deployed.commit()
        edit(deployed)
        assert deployed.diff().effects == TRUTH | {"c": "delete"}


def test_a_submodule_that_is_not_at_hand_is_unknown(deployed):
    into_submodule(deployed)
    edit(deployed)
    (deployed.root / "stacks/.git").unlink()
    assert_unknown(deployed.diff(), "git submodule update")
    deployed.path().unlink()
    assert_unknown(deployed.diff(), "git submodule update")


@pytest.mark.parametrize("how", ["setting", "linked folder", "linked file"])
def test_stack_files_outside_the_repository_are_unknown(deployed, how):
    outside = deployed.root.parent / "outside"
    shutil.move(deployed.root / "stacks", outside)
    if how == "setting":
        deployed.write("Pulumi.yaml", "name: pools\nstackConfigDir: ../outside\n")
    elif how == "linked folder":
        (deployed.root / "stacks").symlink_to(outside)
    else:
        deployed.path().parent.mkdir()
        deployed.path().symlink_to(outside / deployed.path().name)
    deployed.commit()
    assert_unknown(deployed.diff(), "git cannot show")


@pytest.mark.parametrize(("ignored", "says"), [("stacks/", "git ignores"), ("Pulumi.yaml", "no Pulumi.yaml")])
def test_files_that_are_never_committed_are_unknown(repo, ignored, says):
    repo.write(".gitignore", ignored)
    repo.declare(a=T4, b=T4)
    repo.commit()
    edit(repo)
    assert_unknown(repo.diff(), says)


@pytest.mark.parametrize("broken", ["Pulumi.yaml", "stacks/Pulumi.geo.yaml"])
def test_a_broken_base_in_a_shallow_clone_is_unknown_until_the_fix_is_followed(
    deployed, tmp_path, monkeypatch, broken
):
    deployed.write(broken, "name: [")
    deployed.commit()
    deployed.git("checkout", "HEAD^", broken)
    edit(deployed)
    deployed.commit()
    deployed.git("clone", "--depth=2", deployed.root.as_uri(), tmp_path / "clone")
    deployed.root = tmp_path / "clone"
    monkeypatch.chdir(deployed.root)
    diff = deployed.diff("--base", "HEAD^")
    assert_unknown(diff, "git fetch --unshallow")
    assert [(stack["stack"], stack["vendor"]) for stack in diff["stacks"]] == [("geo", "google")]
    deployed.git("fetch", "--unshallow")
    assert deployed.diff("--base", "HEAD^").effects == TRUTH


def test_a_hub_that_a_secret_hid_in_the_base_is_not_new(repo):
    repo.declare(cluster={"location": SECRET}, a=T4)
    repo.commit()
    edit(repo)
    assert_unknown(repo.diff(), "hides this hub")


def test_a_pool_that_a_secret_hid_in_the_base_is_not_new_though_another_is(repo):
    hidden = T4 | {"maxNodes": SECRET}
    repo.declare(a=hidden, b=hidden)
    repo.commit()
    repo.declare(a=hidden, b=hidden, c=T4)
    assert "base-unreadable" not in repo.diff().codes
    repo.declare(a=T4, renamed=T4 | {"renamedFrom": "b"}, c=T4)
    diff = repo.diff()
    assert diff.effects == {"a": "unknown", "renamed": "unknown", "c": "create"}
    assert "hides a, b" in diff["findings"][0]["message"]


def test_pools_that_the_base_may_have_imported_are_not_new(repo):
    repo.declare()
    repo.path().write_text(f"environment: [fleet]\n{repo.path().read_text()}")
    repo.commit()
    edit(repo)
    assert_unknown(repo.diff(), "ESC")


@pytest.mark.parametrize("base", ["^HEAD~1", "HEAD~1..HEAD", "HEAD~1...HEAD", "HEAD^!", "HEAD^@", "HEAD^-"])
def test_a_base_that_is_no_single_revision_is_wrong_usage(deployed, base):
    deployed.commit()
    result = deployed.run("--base", base)
    assert (result.exit_code, result.stdout, "not one revision" in result.stderr) == (2, "", True)


def test_a_tree_is_a_base_only_if_it_is_empty_or_holds_a_project(deployed):
    edit(deployed)
    assert deployed.diff("--base", "HEAD^{tree}").effects == TRUTH
    empty = deployed.git("hash-object", "-t", "tree", "/dev/null")
    assert deployed.diff("--base", empty).effects == {"a": "create"}
    result = deployed.run("--base", "HEAD:stacks")
    assert (result.exit_code, "Name a commit" in result.stderr) == (2, True)


@pytest.mark.parametrize("submodule", [False, True])
def test_from_a_hook_in_a_linked_worktree(deployed, tmp_path, monkeypatch, submodule):
    top = deployed.root
    move(deployed, "infra", monkeypatch)
    deployed.commit()
    if submodule:
        shutil.move(deployed.root / "stacks", top / "stacks")
        deployed.root = top
        into_submodule(deployed)
        deployed.write("infra/Pulumi.yaml", "name: pools\nstackConfigDir: ../stacks\n")
        deployed.commit()
    deployed.git("worktree", "add", tmp_path / "linked")
    deployed.root = tmp_path / "linked" / ("" if submodule else "infra")
    deployed.git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
    hook, report = top / ".git/hooks/pre-commit", tmp_path / "report.json"
    hook.write_text(f"#!/bin/sh\ncd infra && '{sys.executable}' -m gpupools diff --json > '{report}'\n")
    hook.chmod(0o755)
    edit(deployed)
    subprocess.run(["git", "commit", "--allow-empty", "-m", "x"], cwd=deployed.root, check=True)
    changes = json.loads(report.read_text())["changes"]
    assert {change["pool"]: change["effect"] for change in changes} == TRUTH


def test_a_repository_that_only_the_environment_names(deployed, tmp_path, monkeypatch):
    shutil.move(deployed.root / ".git", tmp_path / "bare")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "bare"))
    edit(deployed)
    assert deployed.diff().effects == TRUTH
    monkeypatch.setenv("GIT_WORK_TREE", str(deployed.root))
    assert deployed.diff().effects == TRUTH
