"""Runs scripts of one folder in one process, which saves each the seconds that its imports take.

It reads a command from each line, and prints their exit statuses and errors as JSON.
"""

import io
import json
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout

folder, results = sys.argv[1], []
for line in sys.stdin:
    sys.argv = line.split()
    with redirect_stdout(sys.stderr), redirect_stderr(io.StringIO()) as errors:
        try:
            runpy.run_path(f"{folder}/{sys.argv[0]}", run_name="__main__")
        except SystemExit as end:
            results.append({"status": end.code, "errors": errors.getvalue()})
print(json.dumps(results))
