"""One set of colours for the whole review, safe for colour-blind readers (after Paul Tol)."""

INK = "#1c2430"
MUTED = "#5b6675"
GRID = "#e3e7ec"
FILLER = "#c5cad1"
ACCENT = "#33598c"
MISSED = "#b3381f"
BAND = "#dff0e3"
KINGMAN = "#cc7a00"
ALLEN_CUNNEEN = "#00798c"

# No green or red, which would be read as a verdict on the tier.
TIERS = ("#4477aa", "#997700", "#8855aa", "#3399bb", "#332288", "#666666", "#c9a66b")
POOLS = ("#33598c", "#cc7a00", "#44aa99")
CLASSES = ("#33598c", "#79b4dd", "#44aa99", "#ddcc77", "#aa4499", "#999933", "#882255")
POLICIES = {"utilization": ACCENT, "queue_depth": KINGMAN, "fixed": "#228833"}
