"""The `roboretry` command. One module per verb; each imports its heavy parts only when run."""

import sys

import typer

from roboretry.cli.analyze import analyze
from roboretry.cli.bank import app as bank
from roboretry.cli.bench import bench
from roboretry.cli.calibrate import calibrate
from roboretry.cli.collect import collect
from roboretry.cli.console import console
from roboretry.cli.doctor import doctor
from roboretry.cli.eval import evaluate
from roboretry.cli.inspect import inspect
from roboretry.cli.interfaces import interfaces
from roboretry.cli.monitor import monitor
from roboretry.cli.pi0 import app as pi0
from roboretry.cli.rehearse import rehearse
from roboretry.cli.replay import replay
from roboretry.cli.robofac import app as robofac
from roboretry.cli.robot import robot
from roboretry.cli.serve import serve
from roboretry.cli.sim import sim
from roboretry.cli.soak import soak
from roboretry.cli.tasks import tasks
from roboretry.cli.train import train
from roboretry_core.errors import RoboretryError

app = typer.Typer(
    help="Robot policies that retry with their last failure in context.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_YOURS = "Start here"
app.command(rich_help_panel=_YOURS)(sim)
app.command(rich_help_panel=_YOURS)(inspect)
app.command(rich_help_panel=_YOURS)(analyze)
app.command(rich_help_panel=_YOURS)(calibrate)

_ARMS = "Run your robot"
app.command(rich_help_panel=_ARMS)(doctor)
app.command(rich_help_panel=_ARMS)(robot)
app.command(rich_help_panel=_ARMS)(monitor)
app.command(rich_help_panel=_ARMS)(console)
app.command(rich_help_panel=_ARMS)(rehearse)
app.command(rich_help_panel=_ARMS)(replay)
app.command(rich_help_panel=_ARMS)(interfaces)

_POLICIES = "Train and serve a policy"
app.command(rich_help_panel=_POLICIES)(collect)
app.command(rich_help_panel=_POLICIES)(train)
app.command(rich_help_panel=_POLICIES)(serve)
app.add_typer(bank, name="bank", rich_help_panel=_POLICIES)
app.add_typer(pi0, name="pi0", rich_help_panel=_POLICIES)

_FIGURES = "Measure"
app.command("eval", rich_help_panel=_FIGURES)(evaluate)
app.command(rich_help_panel=_FIGURES)(tasks)
app.command(rich_help_panel=_FIGURES)(bench)
app.command(rich_help_panel=_FIGURES)(soak)
app.add_typer(robofac, name="robofac", rich_help_panel=_FIGURES)


@app.callback()
def _verbs() -> None:
    pass


def main() -> None:
    """Run a verb, and turn its errors into one line and an exit status."""
    try:
        app()
    except (RoboretryError, OSError) as error:
        print(f"roboretry: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
