"""The causes, in the order in which they are tried."""

CAUSES = ("limit", "reserved", "down", "full", "fragmented", "behind", "unexplained")
LIMIT, RESERVED, DOWN, FULL, FRAGMENTED, BEHIND, UNEXPLAINED = range(len(CAUSES))

# Two more clocks, which run beside those of the causes.
FULL_ANYWAY = 7  # during `limit`: the pool was full too
FULL_OF_FILLER = 8  # during `full`: it would not have been without filler
CLOCKS = 9
