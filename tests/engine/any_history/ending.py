"""The end of a history: a user who causes no more faults must be able to settle the stack."""

import re
import shlex

import yaml

from tests.engine.any_history.steps import Step, is_valid
from tests.engine.any_history.world import Broken, said

MOST_RUNS = 3  # of one declaration: an adoption, a release or an import of a killed create takes several
MOST_FIXES = 4


def followed(cloud, pools, result):
    """The declaration after the fixes of a refused run, as far as they name lines to write or remove."""
    fixed = dict(pools)
    for finding in said(result, "error"):
        sentence = finding.fix.partition(". ")[0]
        if finding.pool in fixed and re.match("Set|Add|Remove", sentence):
            entry = dict(fixed[finding.pool])
            for line in re.findall(r"`(\w+(?:: [^`]+)?)`", sentence):
                if sentence.startswith("Remove"):
                    entry.pop(line.partition(":")[0], None)
                elif ": " in line:
                    entry |= yaml.safe_load(line)
            if isinstance(entry.get("renamedFrom"), str):
                entry["renamedFrom"] = [entry["renamedFrom"]]
            fixed[finding.pool] = entry
    return fixed if fixed != pools and is_valid(cloud, fixed) else None


def settle(world):
    """Goes on from the last declaration. While that is refused, follows the fix, and then goes back."""
    pools, edit, fixes = world.steps[-1].pools, "settle", 0
    earlier, tried = list(world.accepted), []
    while not _converges(world, pools, edit):
        tried.append(pools)
        fixed = followed(world.cloud, pools, world.last) if fixes < MOST_FIXES else None
        if fixed is not None and fixed not in tried:
            pools, edit, fixes = fixed, "settle: follow the fix", fixes + 1
        elif earlier := [each for each in earlier if each not in tried]:
            pools, edit = earlier[-1], "settle: go back"
        elif {} not in tried and not world.accepted:
            pools, edit = {}, "settle: go back"
        else:
            raise Broken("dead end", "every fix and every earlier declaration is refused")


def _converges(world, pools, edit):
    """False if it is refused."""
    # Pulumi itself needs a refresh to learn that an add-on went while its deletion seemed to fail.
    unseen = any(re.match(r"delete:(half|interrupt):", text) for step in world.steps for text in step.fail)
    flags, runs, repairs = ["--refresh"] * unseen, 0, 0
    while True:
        result = world.take(Step(edit, pools, flags))
        findings = [*said(result, "error"), *said(result, "warning")]
        if not flags and any("refresh" in each.fix for each in findings):
            flags = ["--refresh"]
            continue
        if said(result, "error") or any("protect" in text for text in result.messages("error")):
            return False
        if not result.ok:
            if (repairs := repairs + 1) > MOST_FIXES or not _repaired(world, result, repairs > 1):
                raise Broken("a clean run fails", " ".join(" ".join(result.messages("error")).split())[:600])
            continue
        preview = world.project.preview(env=world.env, check=False)
        if preview.ok and not preview.changes:
            _check_pools(world, pools)
            return True
        if (runs := runs + 1) == MOST_RUNS:
            raise Broken("no convergence", preview.changes if preview.ok else preview.text[-600:])


def _repaired(world, result, again):
    """Takes the steps, if any, that a run names after one was killed while it made a fixed name."""
    if "already exists" not in result.text:
        return False
    warnings = said(result, "warning")
    for name in re.findall(
        r"kubectl delete daemonset --namespace \S+ ([^`]+)`", " ".join(w.fix for w in warnings)
    ):
        if f"{name} already exists" in result.text:
            world.project.cloud.remove(name)
            world.counts["manual step", "kubectl delete"] += 1
    advice = [each.text for each in warnings if each.code == "replacement-interrupted"]
    commands = re.findall(r"`pulumi (state delete [^`]+)`", "\n".join(advice)) if again else []
    for command in commands:
        done = world.project.pulumi(*shlex.split(command), "--yes", "--stack", "dev", check=False)
        world.log[-1] += f" | then: pulumi {command}"
        world.counts["manual step", "state delete"] += 1
        if not done.ok and "No such resource" not in done.text:  # 3.125 drops it by itself
            raise Broken("the manual step fails", done.text)
    return True


def _check_pools(world, pools):
    wanted, running = world.judge.wanted(pools), world.project.cloud.pools()
    if missing := [name for name in wanted if name not in running and wanted[name][1].get("manage", True)]:
        raise Broken("a declared pool is missing", missing)
    told = " ".join(each.text for each in world.warnings if each.code == "pool-left-running")
    left = [name for name in running if name not in wanted and not world.judge.past[name].offered]
    if left := [name for name in left if name not in told]:
        raise Broken("a pool is left running with no word", left)
