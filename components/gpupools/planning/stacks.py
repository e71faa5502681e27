"""Finds stack files and plans them, with no Pulumi run. One bad file hides nothing of the others."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpupools import clouds, planning
from gpupools.config.limits import MAX_ALIKE
from gpupools.config.project import PROJECT_FILES, NotFound, ProjectFile, for_display, read_bytes
from gpupools.config.stack import StackFile
from gpupools.config.unseen import perhaps_imported
from gpupools.model.finding import Finding, Severity, did_you_mean, errors
from gpupools.model.plan import HubPlan
from gpupools.model.spec import HubSpec
from gpupools.planning.cores import spread

__all__ = ["NotFound", "Project", "Stack", "load_stacks", "locate", "plan_parsed"]

# The provider's setting that a cluster key falls back to.
_PROVIDER_KEYS = {"subscription": "azure-native:subscriptionId", "project": "gcp:project"}


@dataclass(frozen=True, slots=True)
class Stack:
    name: str
    file: str
    plan: HubPlan | None
    findings: tuple[Finding, ...]  # the parser's and the planner's; the plan holds the same ones
    source: StackFile | None = field(default=None, compare=False, repr=False)

    @property
    def refusals(self) -> list[Finding]:
        """The errors that stop `pulumi up` whether or not the pools exist."""
        return [finding for finding in errors(self.findings) if not finding.spares_running]

    def locate(self, findings: Iterable[Finding]) -> list[Finding]:
        return self.source.locate(findings) if self.source else list(findings)


class Project(ProjectFile):
    def load(self, path: Path, data: bytes | None = None) -> Stack:
        """Plans a file, or these bytes in its place. Whatever is wrong comes as findings."""
        path = self.root / path
        name, file = path.stem.removeprefix("Pulumi."), for_display(path)
        try:
            source = StackFile(self, file, read_bytes(path) if data is None else data)
        except OSError as wrong:
            message, fix = (
                f"The file cannot be read: {wrong.strerror}.",
                "Make it a readable file, or remove it.",
            )
            return Stack(
                name, file, None, (Finding("file-unreadable", Severity.ERROR, message, fix, file=file),)
            )
        spec, findings = source.parse()
        if spec is None:
            return Stack(name, file, None, _shortened(findings), source)
        plan = _with_provider(plan_parsed(spec, findings), source)
        located = tuple(
            source.locate(map(perhaps_imported, plan.findings) if source.imports else plan.findings)
        )
        return Stack(name, file, replace(plan, findings=located), located, source)


def plan_parsed(spec: HubSpec, findings: Sequence[Finding]) -> HubPlan:
    """The plan with the parser's findings too. A pool that the parser faulted is judged, then left out."""
    plan = planning.plan_hub(spec)
    if not findings:
        return replace(plan, findings=_shortened(plan.findings))
    faulted = {f.pool for f in findings if f.severity is Severity.ERROR or f.code == "missing-key"}
    pools = tuple(pool for pool in plan.pools if pool.name not in faulted)
    return replace(plan, pools=pools, findings=_shortened([*findings, *plan.findings]))


def _shortened(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Of very many findings of one code, the first few and a count of the rest."""

    def kind(finding: Finding) -> object:
        # One refusal stops the whole hub. Of any other finding, each pool must hear.
        refuses = finding.severity is Severity.ERROR and not finding.spares_running
        return finding.code, finding.severity, None if refuses else finding.pool

    if len(findings) <= MAX_ALIKE:
        return tuple(findings)
    totals, seen = Counter(map(kind, findings)), Counter[object]()
    kept = []
    for finding in findings:
        seen[alike := kind(finding)] += 1
        if seen[alike] == MAX_ALIKE and (more := totals[alike] - MAX_ALIKE):
            kept.append(replace(finding, message=f"{finding.message} Not shown: {more:,} more of this code."))
        elif seen[alike] <= MAX_ALIKE:
            kept.append(finding)
    return tuple(kept)


def _with_provider(plan: HubPlan, source: StackFile) -> HubPlan:
    """Holds the cluster against the stack's provider settings. The resources stay as a program plans them."""
    for key, setting in _PROVIDER_KEYS.items():
        used = source.config.get(setting)
        if not (used and isinstance(used, str) and key in clouds.rules(plan.cluster.cloud).cluster_keys):
            continue
        stated = getattr(plan.cluster, key)
        if stated is None:
            spec = replace(plan.spec, cluster=plan.cluster.model_copy(update={key: used.lower()}))
            return replace(plan, spec=spec, pools=tuple(pool._replace(hub=spec) for pool in plan.pools))
        if stated.lower() != used.lower():
            message = (
                f"The cluster is in the {key} {stated}, but `{setting}` has the provider work in {used[:80]}."
            )
            wrong = Finding(
                "wrong-account",
                Severity.ERROR,
                message,
                "Correct one of them.",
                plan.name,
                key=f"cluster.{key}",
            )
            return replace(plan, findings=(*plan.findings, wrong))
    return plan


def load_stacks(targets: Sequence[str] = ()) -> list[Stack]:
    """Each target is a file, a project's folder, a stack or a hub. With none, all of the project's stacks."""
    projects: dict[Path, Project] = {}
    files: dict[Path, Project] = {}
    for target in targets or ["."]:
        files |= _resolve(target, projects)
    return spread(lambda path: files[path].load(path), list(files))


def _resolve(target: str, projects: dict[Path, Project]) -> dict[Path, Project]:
    path = Path(os.path.abspath(target))
    if os.path.exists(path) and not path.is_dir():
        if path.parent not in projects:
            projects[path.parent] = Project.nearest(path.parent) or Project(path.parent, None)
        project = projects[path.parent]
        if path.name not in PROJECT_FILES:
            return {path: project}
        return dict.fromkeys(_all_files(project), project)

    if here := Project.nearest(Path.cwd()):
        named = here.stack_path(target)
        if os.path.exists(named):
            return {named: here}
    if os.path.isdir(path):
        project = Project.find(path)
        return dict.fromkeys(_all_files(project), project)
    if here is None:
        raise NotFound(
            f"There is no file {target}, and no Pulumi.yaml here or above in which to look for a stack."
        )

    stacks = {file: here.load(file) for file in here.stack_files()}
    if of_hub := {file: here for file, stack in stacks.items() if stack.plan and stack.plan.name == target}:
        return of_hub
    near = did_you_mean(target, (stack.name for stack in stacks.values()))
    raise NotFound(f"There is no stack or file {target}. {near}Stack files are in {here.stack_dir}.")


def _all_files(project: Project) -> list[Path]:
    if files := project.stack_files():
        return files
    if project.error:
        return [project.root / Path(project.file).name]  # loading anything reports that error
    raise NotFound(
        f"There is no stack file in {project.stack_dir}. Add one, called Pulumi.NAME{project.suffix}."
    )


def locate(findings: Iterable[Finding], stacks: Iterable[Stack]) -> list[Finding]:
    """
    Adds file and line to findings that were made from the plans, where it is clear which stack they mean.
    """
    by_hub: dict[str | None, list[Stack]] = {}
    for stack in stacks:
        if stack.plan:
            by_hub.setdefault(stack.plan.name, []).append(stack)
    located = []
    for finding in findings:
        owners = by_hub.get(finding.hub, [])
        if len(owners) > 1 and finding.pool:
            owners = [stack for stack in owners if stack.plan and finding.pool in stack.plan.spec.pools]
        if len(owners) == 1 or (owners and finding.key == "hub"):  # a name that is held twice shows in each
            places = [found for owner in owners for found in owner.locate([finding])]
            located += places if len(owners) == 1 else [found for found in places if found not in located]
        else:
            located.append(finding)
    return located
