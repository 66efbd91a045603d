"""Escaping and pluralising of text for terminals and spreadsheets."""

# Spaces and joiners that ordinary names contain, although `str.isprintable` rejects them.
_ALLOWED_CHARACTERS = "\u00a0\u202f\u3000\u200c\u200d"


def escape_control_characters(text: str) -> str:
    """Replace control characters and undecodable bytes by backslash escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _ALLOWED_CHARACTERS else ascii(c)[1:-1] for c in text)


def escape_csv_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
