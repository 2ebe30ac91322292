"""The arguments and options that several commands share."""

import json
from typing import Annotated, Any

import typer

from explorer.output.tabular import Format, GraphFormat

ProgramArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROGRAM", help="A loaded program's name, or a path, which is loaded if it is new or changed."
    ),
]
PLACE_HELP = "PROGRAM:LINE, PROGRAM:@function, PROGRAM:@function:%value, PROGRAM:#magic or PROGRAM:kernels.py:54."
AtOption = Annotated[
    str | None,
    typer.Option("--at", metavar="MODULE", help="INDEX, PASS, PASS#n or before:PASS. The default is the last dump."),
]
FormatOption = Annotated[Format, typer.Option("--format", "-f", help="The output format.")]
GraphFormatOption = Annotated[GraphFormat, typer.Option("--format", "-f", help="The output format.")]
ParamOption = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="A $parameter. The value is JSON, or else plain text."),
]


def parse_assignments(assignments: list[str] | None, option_name: str = "--param") -> dict[str, Any]:
    """Parse `NAME=VALUE` strings. A value is JSON if it parses as JSON, and otherwise a string."""
    values = {}
    for assignment in assignments or ():
        name, separator, text = assignment.partition("=")
        if not (name and separator):
            raise typer.BadParameter(f"expected NAME=VALUE; got {assignment!r}.", param_hint=option_name)
        try:
            # Standard JSON has no NaN or Infinity, so they remain strings.
            values[name] = json.loads(text, parse_constant=str)
        except ValueError:
            values[name] = text
    return values
