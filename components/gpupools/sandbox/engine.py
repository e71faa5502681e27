"""Starts the real Pulumi engine with everything around it replaced."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gpupools.sandbox import SandboxError, keys, tools
from gpupools.sandbox.arguments import Arguments
from gpupools.sandbox.faults import Fault
from gpupools.sandbox.interruption import Interruption
from gpupools.sandbox.isolation import isolated
from gpupools.sandbox.providers import PACKAGES, server
from gpupools.sandbox.workspace import Workspace

# The only settings of the user's Pulumi that apply.
_HARMLESS = ("PULUMI_DEBUG_COMMANDS", "PULUMI_EXPERIMENTAL", "PULUMI_SKIP_CONFIRMATIONS")


def find_pulumi() -> Path:
    return Path(shutil.which("pulumi") or tools.install(*tools.PULUMI) / "bin" / "pulumi").absolute()


@contextmanager
def started(
    arguments: Arguments,
    facts: Path | None = None,
    environment: Mapping[str, str] = os.environ,
    pulumi: Path | None = None,
    faults: Sequence[Fault] = (),
    **streams: Any,
) -> Iterator["subprocess.Popen[Any]"]:
    """The running engine. The stand-ins serve it until the block ends, which waits for it."""
    with ExitStack() as stack:
        env = stack.enter_context(isolated(environment))
        env |= {name: environment[name] for name in _HARMLESS if name in environment}
        env |= {"GPUPOOLS_SANDBOX": "1", "GPUPOOLS_FACTS": str(facts.absolute()) if facts else ""}
        env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path(env)])
        interruption = None
        try:
            folder = scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpupools-")))
            env["PULUMI_HOME"] = str(scratch)
            if arguments.needs_project:
                workspace = Workspace.find(arguments.folder)
                workspace.prepare(arguments.needed_stack)
                interruption = Interruption(workspace.stacks)
                stack.callback(interruption.finish)
                port = stack.enter_context(server.serving(workspace.cloud, faults, interruption))
                env |= workspace.environment(scratch) | stack.enter_context(keys.serving())
                env["PULUMI_DEBUG_PROVIDERS"] = ",".join(f"{package}:{port}" for package in PACKAGES)
                env["PULUMI_IGNORE_AMBIENT_PLUGINS"] = "true"
                folder = workspace.project
            command = [str(pulumi or find_pulumi()), *arguments.passed]
            if arguments.is_command("stack", "init"):  # which would otherwise drop the key of the copy
                command.append(f"--secrets-provider={keys.SETTINGS['secretsprovider']}")
            engine = subprocess.Popen(command, cwd=folder, env=env, **streams)
        except OSError as error:
            raise SandboxError(f"The sandbox cannot use {error.filename}: {error.strerror}.") from error
        if interruption:
            interruption.engine = engine
        with engine:
            yield engine
