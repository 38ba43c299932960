"""The `prequential` command: its subcommands, and the exit status of every ending."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from prequential_cli import __version__
from prequential_cli.commands.export import export
from prequential_cli.commands.fit import fit
from prequential_cli.commands.forecast import forecast
from prequential_cli.commands.formula import formula
from prequential_cli.commands.lags import lags
from prequential_cli.commands.memory import out_of_memory, watch_if_limited
from prequential_cli.commands.plot import plot
from prequential_cli.commands.predict import predict
from prequential_cli.commands.run import run
from prequential_cli.commands.sweep_tau import sweep_tau
from prequential_cli.commands.terminal import RemarkHandler, remark
from prequential_cli.commands.update import update
from prequential_cli.errors import InputError, RunError
from prequential_cli.progress import log

# Their modules import the library only inside functions, so that --help is quick.
COMMANDS: dict[str, Callable[..., None]] = {
    "run": run,
    "sweep-tau": sweep_tau,
    "plot": plot,
    "export": export,
    "lags": lags,
    "fit": fit,
    "predict": predict,
    "forecast": forecast,
    "formula": formula,
    "update": update,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"prequential {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Prequential (predict, then learn) model-list selection: studies, predictors and lag choice."""


def build_app(arguments: list[str]) -> typer.Typer:
    """The application, with only the command that `arguments` name, if they name one: it starts sooner."""
    app = typer.Typer(
        callback=_overview,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        action = COMMANDS[command]
        app.command(command, short_help=str(action.__doc__).splitlines()[0])(action)
    return app


def main() -> None:
    # The work is spread over cores by run or by row, so BLAS threads would only get in each other's way.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    # Importing and compiling make many objects and little garbage, so the first collection waits longest.
    gc.set_threshold(400_000)
    gc.callbacks.append(lambda phase, facts: gc.set_threshold(50_000))
    log.setLevel(logging.INFO)
    log.addHandler(RemarkHandler())
    # Dask and its event loop log tracebacks for a lost cluster, which is reported in words below.
    for logger in (
        "distributed.client",
        "distributed.core",
        "distributed.batched",
        "tornado.application",
        "asyncio",
    ):
        logging.getLogger(logger).disabled = True
    try:
        watch_if_limited()
        build_app(sys.argv[1:])(prog_name="prequential")
    except InputError as error:
        _fail(str(error), status=2)
    except RunError as error:
        _fail(str(error), status=1)
    except MemoryError:
        _fail(out_of_memory(), status=1)
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error), status=1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares Python a last collection of all that the libraries made


def _fail(message: str, *, status: int) -> None:
    remark(f"Error: {message}")
    sys.exit(status)
