"""The `explorer` command, and the single handler that turns errors into messages and exit statuses."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from explorer.cli import (
    analyze,
    audit,
    browser,
    control_flow,
    dependence,
    inspection,
    pipeline,
    programs,
    query,
    server,
    web,
)
from explorer.core.errors import DatabaseError, InputError, QuestionError
from explorer.core.streams import print_diagnostic
from explorer.output.exit_status import ExitStatus

_SHOW_CURSOR = b"\x1b[?25h\n"
_COMMANDS: dict[str, Callable[..., None]] = {
    "load": programs.load_programs,
    "ls": programs.list_programs,
    "rm": programs.remove_programs,
    "stats": inspection.show_op_counts,
    "show": inspection.show_source,
    "query": query.run_query,
    "slice": dependence.show_slice,
    "path": dependence.show_path,
    "loops": control_flow.show_loops,
    "calls": control_flow.show_calls,
    "history": pipeline.show_history,
    "diff": pipeline.show_diff,
    "audit": audit.run_audit,
    "rules": audit.show_rules,
    "browser": browser.open_neo4j_browser,
    "open": web.serve_web_ui,
}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _name, _function in _COMMANDS.items():
    app.command(_name)(_function)
app.add_typer(analyze.app, name="analyze")
app.add_typer(server.app, name="server")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"explorer {version('explorer-ir')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Load compiler IR into Neo4j and query it.

    Exit status: 0 success; 1 findings, a failed check or no path; 2 bad input or usage; 3 the database failed.
    """


def main() -> None:
    signal.signal(signal.SIGINT, _exit_immediately)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A large result consists of many small objects, which the garbage collector would scan repeatedly.
    gc.set_threshold(1_000_000)
    status = run_command(sys.argv[1:])
    # Skip the final collection at interpreter shutdown too.
    gc.freeze()
    sys.exit(status)


def run_command(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(arguments, "explorer")
    except SystemExit as system_exit:
        return system_exit.code if isinstance(system_exit.code, int) else ExitStatus.SUCCESS
    except InputError as error:
        print_diagnostic(str(error))
        return ExitStatus.BAD_INPUT
    except (QuestionError, OSError) as error:
        print_diagnostic(f"error: {error}")
        return ExitStatus.BAD_INPUT
    except DatabaseError as error:
        print_diagnostic(f"error: {error}")
        return ExitStatus.DATABASE_FAILED
    except MemoryError:
        print_diagnostic("error: explorer ran out of memory. Load a smaller input, or use a machine with more memory.")
        return ExitStatus.BAD_INPUT
    except Exception as error:
        if os.environ.get("EXPLORER_DEBUG"):
            raise
        print_diagnostic(f"error: internal error ({error!r}). EXPLORER_DEBUG=1 prints the traceback for a bug report.")
        return ExitStatus.DATABASE_FAILED
    return ExitStatus.SUCCESS


def _exit_immediately(*_: object) -> None:
    """Exit without waiting for the driver. Neo4j stops the query on disconnect, and the next command cleans up."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), _SHOW_CURSOR)
    os._exit(ExitStatus.INTERRUPTED)
