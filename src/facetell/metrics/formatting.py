"""Estimates as text, in per cent."""

from facetell.metrics.intervals import Estimate

UNDEFINED = "-"


def format_value(estimate: Estimate, sign: str = "") -> str:
    """Format the value in per cent, with the standard deviation over seeds if there is one."""
    if estimate.value is None:
        return UNDEFINED
    deviation = "" if estimate.deviation is None else f" ± {100 * estimate.deviation:.1f}"
    return f"{100 * estimate.value:{sign}z.1f}{deviation}"


def format_interval(estimate: Estimate, sign: str = "") -> str:
    if estimate.low is None or estimate.high is None:
        return UNDEFINED
    return f"{100 * estimate.low:{sign}z.1f} to {100 * estimate.high:{sign}z.1f}"


def format_estimate(estimate: Estimate, sign: str = "") -> str:
    """Format the value, followed by its interval in brackets if there is one."""
    value = format_value(estimate, sign)
    return value if estimate.low is None else f"{value} ({format_interval(estimate, sign)})"


def format_p_value(estimate: Estimate) -> str:
    return UNDEFINED if estimate.p_value is None else f"{estimate.p_value:.3f}"
