"""A pool, or one of its keys, at the wrong depth is refused. A project's own config is left alone."""

import itertools
import subprocess
import sys

import pytest

from gpupools.config.program import stack_file, strays
from tests.config.test_files import SECRET, load
from tests.support import engine
from tests.support.plans import codes

HEAD = """\
config:
  gpupools:hub: geo
  gpupools:cluster: {cloud: gke, name: research, location: us-central1, project: geo-lab}
"""
POOLS = """\
  gpupools:pools:
    a100:
      machine: a2-highgpu-1g
      maxNodes: 2
"""
CLASS = "class: {gpu: l4, maxNodes: 10, timeSlicing: 4}\n"
DEFAULTS = "  gpupools:hubDefaults: {gpu: l4, maxNodes: 3}\n"
PROJECTS = pytest.mark.parametrize("project", ["hubs", "gpupools"])


def said(text, project="hubs"):
    return [(f.code, f.severity, f.line) for f in load(text, f"name: {project}\n").findings]


def last_line(text):
    return text.count("\n")


@PROJECTS
@pytest.mark.parametrize(
    ("before", "indent"),
    [
        ("", 0),
        ("", 2),
        ("", 6),
        ("      labels:\n        team: a\n", 8),
        ("      tags:\n        team: a\n", 8),
        ("      overrides:\n        nodeConfig:\n          tags: [a]\n", 10),
        ("  gpupools:hubDefaults:\n    diskGb: 200\n", 4),
        ("  gcp:defaultLabels:\n    team: a\n", 4),
        ("  gcp:project: geo-lab\n", 2),
    ],
)
def test_a_pool_at_the_wrong_depth_has_its_line_cause_and_fix(project, before, indent):
    text = HEAD + POOLS + before + " " * indent + CLASS
    [finding] = load(text, f"name: {project}\n").refusals
    assert (finding.code, finding.file, finding.line) == (
        "pool-misplaced",
        "Pulumi.dev.yaml",
        last_line(text),
    )
    assert "'class' looks like a pool" in finding.message
    assert "directly below `gpupools:pools`" in finding.fix


@pytest.mark.parametrize(
    "stray",
    [
        "  hubs:class: {gpu: l4, maxNodes: 10}\n",  # as `pulumi config set` rewrites it
        "  class: {machine: G2-standard-4, max_nodes: 10, sport: true}\n",
        "  class: &class {gpu: l4, maxNodes: 10}\n",
        f"  class: {{gpu: l4, maxNodes: {SECRET}}}\n",
        "  mine: {size: 3, class: {gpu: l4, maxNodes: 10}}\n",
    ],
)
def test_other_spellings(stray):
    assert said(HEAD + POOLS + stray) == [("pool-misplaced", "error", 8)]


@PROJECTS
@pytest.mark.parametrize("pool", ["{}", "", "{spot: true}", "{maxNodes: 9}"])
@pytest.mark.parametrize("indent", ["", "  "])
def test_a_pool_that_rests_on_the_defaults(project, pool, indent):
    text = f"{HEAD}{DEFAULTS}  gpupools:pools:\n    a: {{}}\n{indent}class: {pool}\n"
    assert said(text, project) == [("pool-misplaced", "error", 7)]


def test_the_only_pool_is_not_advised_away():
    assert said(f"{HEAD}  gpupools:pools:\n  {CLASS}") == [("pool-misplaced", "error", 5)]


@PROJECTS
@pytest.mark.parametrize("indent", [0, 2, 4])
@pytest.mark.parametrize("key", ["spot: true", "min_nodes: 1", "overrides: {nodeConfig: {tags: [a]}}"])
def test_a_key_that_slips_left(project, indent, key):
    [finding] = load(f"{HEAD}{POOLS}{' ' * indent}{key}\n", f"name: {project}\n").refusals[:1]
    assert finding.line == 8
    assert "indent it below the pool's name" in finding.fix.lower()


@pytest.mark.parametrize(
    ("stray", "code"),
    [
        ("  tags: {team: a}\n", "key-misplaced"),
        ("  hubs:spot: 'true'\n", "key-misplaced"),
        ("  hubs:class: {maxNodes: 9}\n", "pool-misplaced"),
    ],
)
def test_what_may_be_the_projects_own_is_a_warning_that_its_fix_ends(stray, code):
    defaults = "  gpupools:hubDefaults: {gpu: a100}\n"
    assert said(HEAD + defaults + POOLS + stray) == [(code, "warning", 9)]
    assert said(HEAD + defaults + stray + POOLS) == []


@pytest.mark.parametrize("defaults", ["", DEFAULTS])
@pytest.mark.parametrize(
    "own",
    [
        "  owner: ana\n  replicas: 3\n",
        "  database: {machine: db-small, zones: [a], primary: {host: x}}\n",
        "  cpuPool: {machine: n2-standard-4, maxNodes: 3}\n",
        "  hubs:extra:\n    training: {gpu: l4, maxNodes: 2}\n",
        "  model: {gpu: l4, name: llama, layers: 32}\n",
        "  mine:training: {gpu: l4, maxNodes: 2}\n",
        "  gcp:defaultLabels: {gpu: l4}\n",
        "  os: [linux, windows]\n",
        "  hubs:features: {}\n",
        "  owner: ana\n  selector: {gpu: l4}\n",
        "encryptionsalt:\n",
        "x-template: {gpu: l4, maxNodes: 2}\n",
    ],
)
def test_a_projects_own_config_is_left_alone(defaults, own):
    pools = "  gpupools:pools:\n    a:\n      gpu: l4\n      maxNodes: 2\n      labels: {gpu: l4}\n"
    assert said(HEAD + defaults + pools + own) == []


def test_templates_and_a_key_after_a_pool_in_brackets_are_left_alone():
    templates = f"top: &top {{gpu: l4, maxNodes: 2}}\n{HEAD}  own: &own {{gpu: l4, maxNodes: 2}}\n"
    assert said(f"{templates}  gpupools:pools:\n    a: *top\n    b: {{<<: *own}}\n  spot: true\n") == []


@PROJECTS
@pytest.mark.parametrize("defaults", ["", DEFAULTS])
def test_no_shift_of_any_run_of_lines_loses_a_pool_or_a_key_in_silence(project, defaults):
    lines = [
        *("    a:", "      gpu: l4", "      maxNodes: 2", "      spot: true"),
        *("    b:", "      maxNodes: 2", "      gpu: l4", "      labels: {team: x}"),
        "    c: {gpu: l4, maxNodes: 1}",
        *("    d:", "      gpu: l4", "      maxNodes: 4", "      timeSlicing: 2"),
    ]

    def loaded(pools):
        return load(HEAD + defaults + "\n".join(["  gpupools:pools:", *pools]), f"name: {project}\n")

    assert loaded(lines).findings == ()
    for (start, end), shift in itertools.product(itertools.combinations(range(14), 2), (-4, -2, -1, 2)):
        moved = [line[-shift:] if shift < 0 else " " * shift + line for line in lines[start:end]]
        stack = loaded([*lines[:start], *moved, *lines[end:]])
        assert stack.refusals or stack.plan.spec == loaded(lines).plan.spec, (start, end, shift)


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_program_sees_a_stray_though_an_import_changes_its_config(tmp_path, monkeypatch, indent):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Pulumi.yaml").write_text("name: hubs\n")
    text = f"environment: [fleet]\n{HEAD}{POOLS}{indent}{CLASS}"
    (tmp_path / "Pulumi.dev.yaml").write_text(text)
    config = load(text, "name: hubs\n").source.handed_over()
    config["gpupools:pools"] = config["gpupools:pools"].replace("{", '{"imported": {},', 1)
    assert stack_file(config, "dev") is None
    assert [(f.code, f.line) for f in strays(config, "hubs", "dev")] == [("pool-misplaced", 9)]
    # With --config-file, the stack's usual file says nothing about the run.
    assert strays({"gpupools:pools": "{}"}, "hubs", "dev") == []
    assert codes(strays({"hubs:b": '{"gpu": "l4", "maxNodes": 1}'}, "hubs", "dev")) == ["pool-misplaced"]


@pytest.mark.slow
def test_check_diff_and_up_refuse_and_the_pool_stays(tmp_path):
    project = engine.Project(tmp_path)
    file = tmp_path / "Pulumi.yaml"
    file.write_text(file.read_text().replace("name: gpupools", "name: hubs"))
    project.stack_file().write_text(f"{HEAD}  owner: ana\n{POOLS}    {CLASS}")
    project.up()
    pools = set(project.cloud.pools())
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for command in (["init"], ["add", "Pulumi.yaml", "__main__.py", "stacks"], ["commit", "-m", "first"]):
        subprocess.run([*git, *command], cwd=tmp_path, check=True, capture_output=True)

    for indent in ("  ", ""):
        project.stack_file().write_text(f"{HEAD}  owner: ana\n{POOLS}{indent}{CLASS}")
        for command in ("check", "diff"):
            done = subprocess.run(
                [sys.executable, "-m", "gpupools", command], cwd=tmp_path, capture_output=True, text=True
            )
            assert (done.returncode, "looks like a pool" in done.stdout) == (1, True)
            assert "to delete" not in done.stdout
        result = project.up(check=False)
        assert not result.ok
        assert "Pulumi.dev.yaml:9" in result.text and "[pool-misplaced]" in result.text
    assert set(project.cloud.pools()) == pools and len(pools) == 2
