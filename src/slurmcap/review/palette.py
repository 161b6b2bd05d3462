"""One set of colours for the whole review.

Green, amber and red are kept for verdicts. Anything else is a blue, a purple or a grey, and
neighbours differ in lightness, so that a colour-blind reader or a printer can tell them apart.
"""

MET = "#8cc49f"
MISSED = "#b3381f"
BAND = "#dff0e3"

INK = "#1c2430"
MUTED = "#5b6675"
GRID = "#e3e7ec"
FILLER = "#c5cad1"

ACCENT = "#33598c"
SKY = "#8ec1e8"
PURPLE = "#8a4fb8"
LILAC = "#d6b8ea"
NAVY = "#17204d"
AZURE = "#2b93d1"
STONE = "#857f78"

KINGMAN = PURPLE
ALLEN_CUNNEEN = AZURE
CLASSES = (ACCENT, SKY, PURPLE, LILAC, NAVY, AZURE, STONE)
TIERS = (ACCENT, PURPLE, AZURE, STONE, LILAC, SKY, NAVY)
POOLS = (ACCENT, PURPLE, SKY)
POLICIES = {"utilization": ACCENT, "queue_depth": PURPLE, "fixed": STONE}
