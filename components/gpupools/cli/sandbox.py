import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from gpupools.sandbox import SandboxError
from gpupools.sandbox.arguments import parse
from gpupools.sandbox.faults import parse_all

Command = Annotated[
    list[str] | None, typer.Argument(metavar="-- pulumi ARGS", help="Such as: -- pulumi up --stack gke-a100")
]
Facts = Annotated[
    Path | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Saved facts for the preflight."),
]
Fail = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ACTION:HOW",
        help="Make this run's calls on pools go wrong. ACTION is create, update, delete or read. "
        "HOW is refuse, half, interrupt or ctrl-c. Repeatable.",
    ),
]


def sandbox(command: Command = None, facts: Facts = None, fail: Fail = None) -> None:
    """Run Pulumi against a simulated cloud. It needs no account and no credentials."""
    try:
        faults = parse_all(fail or [])
        arguments = parse(command or [], Path.cwd())
        from gpupools.sandbox import engine

        _say("Sandbox: the real Pulumi engine on a simulated cloud. Nothing real is created or changed.")
        if arguments.is_command("config") and arguments.words[1:2] not in ([], ["get"]):
            _say("This changes the sandbox's copy of the stack file, until you next edit your own.")
        with engine.started(arguments, facts, faults=faults) as running:
            # Ctrl-C reaches the engine too, and it needs the stand-ins until it has saved its state.
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.signal(signal.SIGTERM, lambda *_: running.send_signal(signal.SIGINT))
            status = running.wait()
    except SandboxError as error:
        _say(f"error: {error}")
        raise typer.Exit(2) from None
    raise typer.Exit(status if status >= 0 else 128 - status)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
