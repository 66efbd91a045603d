"""The scan options of a request, from its query string and its form fields."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field
from starlette.exceptions import HTTPException

from facetell.errors import SettingsError
from facetell.pipeline.options import ScanOptions
from facetell.report.formatting import parse_timestamp
from facetell.settings import Settings, validate_settings

_Region = Annotated[tuple[float, ...], BeforeValidator(lambda text: text.split(","))]
_TimeRange = Annotated[tuple[float, ...], BeforeValidator(lambda text: [*map(parse_timestamp, text.split(","))])]


class ScanParameters(Settings):
    """The text form of `ScanOptions`, which validates the values' ranges."""

    frames: int | None = Field(None, description="Frames to examine per video.")
    dense: bool | None = Field(None, description="Examine videos at a fixed rate.")
    fps: float | None = Field(None, description="Frames per second; implies dense.")
    cropped: bool = Field(False, description="The image is already a face crop.")
    region: _Region | None = Field(None, description="X0,Y0,X1,Y1 in pixels.")
    time_range: _TimeRange | None = Field(None, description="START,END, each in seconds or as [H:]M:SS.")


def parse_scan_options(parameters: Iterable[tuple[str, str]]) -> ScanOptions:
    """Raise HTTP 422 for an unknown or invalid parameter, and for one that another would override."""
    values: dict[str, str] = {}
    try:
        for name, value in parameters:
            if values.setdefault(name, value) != value:
                raise SettingsError(f"{name} has two values: {values[name]!r} and {value!r}")
        parsed = validate_settings(ScanParameters, values, "scan options")
        options = ScanOptions(**parsed.model_dump(exclude_none=True))
        if parsed.dense is False and options.dense:
            raise SettingsError("fps cannot be combined with dense=false")
        if options.dense and options.frames is not None:
            raise SettingsError("frames cannot be combined with dense or fps")
    except SettingsError as error:
        raise HTTPException(422, str(error)) from error
    return options
