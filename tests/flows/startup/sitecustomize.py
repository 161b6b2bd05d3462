"""For the processes that the tests start, most of whose time goes on imports."""

import atexit
import gc
import sys

# As the command line sets it, which Prefect's own processes do not pass through.
gc.set_threshold(100_000)
# Spares the last search through all those objects, on the way out.
atexit.register(gc.freeze)
# As an install without the pdf extra, which tests/mail covers.
sys.modules["weasyprint"] = None
