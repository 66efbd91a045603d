from dataclasses import replace

import pytest

from facetell.errors import SettingsError
from facetell.pipeline.options import ScanOptions
from facetell.report.formatting import format_finding, format_options, format_timestamp, parse_timestamp
from tests.support.scan_outputs import create_video_output


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (75.5, "1:15.5"), (3725, "1:02:05.0")])
def test_timestamps_round_trip(seconds, text):
    assert (format_timestamp(seconds), parse_timestamp(text)) == (text, seconds)


@pytest.mark.parametrize("text", ["", "-1", "1:-2", "nan", "1:2:3:4", "1m"])
def test_invalid_timestamps_are_refused(text):
    with pytest.raises(SettingsError, match="seconds or"):
        parse_timestamp(text)


def test_options_are_formatted_as_flags_of_the_scan_command():
    options = ScanOptions(fps=2.5, region=(0, 2, 30, 40), time_range=(0, 90.25))
    assert format_options(options) == "--dense --fps 2.5 --region 0,2,30,40 --time-range 0 90.25"
    assert format_options(ScanOptions()) == ""


def test_finding_names_the_peak_time_of_a_fake_video_without_segments():
    result = create_video_output("a.mp4").result
    result = replace(result, reason="a high score", faces=tuple(replace(face, segments=()) for face in result.faces))
    assert format_finding(result) == "A high score. Most suspicious at 0:01.4."
