"""The `facetell` command."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from facetell.cli import (
    audit,
    calibrate,
    evaluate,
    experiments,
    explain,
    export,
    forge,
    models,
    prepare,
    quality,
    scan,
    schema,
    serve,
    train,
    verify,
)
from facetell.errors import FacetellError, SettingsError
from facetell.version import VERSION

PACKAGES_BY_EXTRA = {
    "train": "torch torchvision timm lightning safetensors sklearn skimage scipy matplotlib",
    "forge": "diffusers",
    "serve": "fastapi starlette uvicorn prometheus_client",
    "ray": "ray",
}

app = typer.Typer(
    help="Detects forged faces in photos and videos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    scan.scan,
    verify.verify,
    schema.schema,
    calibrate.calibrate,
    serve.serve,
    models.models,
    prepare.prepare,
    audit.audit,
    forge.forge,
    quality.quality,
    train.train,
    export.export,
    evaluate.evaluate,
    experiments.protocol,
    experiments.ablate,
    explain.explain,
):
    app.command()(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"facetell {VERSION}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def _exit_with_error(message: object, exit_status: int) -> NoReturn:
    print(f"facetell: {message}", file=sys.stderr)
    sys.exit(exit_status)


def main() -> None:
    """Report an error that the user can correct in one line, with status 2 for wrong usage and otherwise 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output has the locale's encoding, such as cp1252, which cannot represent every file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except FacetellError as error:
        _exit_with_error(error, 2 if isinstance(error, SettingsError) else 1)
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra, packages in PACKAGES_BY_EXTRA.items():
            if package in packages.split():
                message = f"this needs the '{extra}' extra. In facetell's directory, run: pip install \".[{extra}]\""
                _exit_with_error(message, 1)
        raise
