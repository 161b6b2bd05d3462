"""The review as a PDF, where the `pdf` extra is installed."""

import io
import logging
from contextlib import redirect_stdout
from importlib.util import find_spec

# A browser scrolls a wide table or shrinks the sheet to fit it. WeasyPrint would cut it off.
_NARROW_TABLES = """
.table table { font-size: 8.5px !important }
.table th, .table td { padding: 3px !important; white-space: normal !important }
"""


def to_pdf(page: str) -> bytes | None:
    """None without the extra."""
    if not find_spec("weasyprint"):
        return None
    try:
        # It prints advice when a system library is missing, which would spoil --json.
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        logging.getLogger(__name__).warning(
            "Warning: WeasyPrint cannot load the system's Pango library, so the mail has no PDF.\n"
            "Install libpango-1.0-0 and libpangoft2-1.0-0 (Debian), or pango (RHEL)."
        )
        return None
    # These would list every browser-only rule of the page, and every glyph of its fonts.
    for name in ("weasyprint", "fontTools"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    nothing_remote = weasyprint.URLFetcher(allowed_protocols=["data"])
    document = weasyprint.HTML(string=page, url_fetcher=nothing_remote)
    return bytes(document.write_pdf(stylesheets=[weasyprint.CSS(string=_NARROW_TABLES)]))
