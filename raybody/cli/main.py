"""The `raybody` command. Each subcommand is one call of a public function."""

import sys

import typer

import raybody
from raybody.cli import making, operating, using
from raybody.runtime.errors import RaybodyError

app = typer.Typer(help=raybody.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, group in {"Make": making, "Use": using, "Operate": operating}.items():
    for command in group.COMMANDS:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    try:
        app(prog_name="raybody")
    except RaybodyError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
