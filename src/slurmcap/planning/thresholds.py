"""Every threshold that decides advice, with its reason. Those of the forecast are beside it."""

from slurmcap.units import DAY, MINUTE, WEEK

# ---- What can be judged

# With fewer jobs a percentile is one job's wait, which is no ground for a purchase.
FEWEST_JOBS = 20
# Under a week of history misses the weekly cycle. A first or last day may be only partly covered.
SHORTEST_SECONDS = 0.9 * WEEK
# Beyond so many times today's work, today's jobs say nothing about the work to come.
MOST_GROWTH = 10
# A replay that misses the record by more than this factor cannot size a purchase.
MOST_REPLAY_ERROR = 3
# In measuring that factor, a wait under a quarter of the target is fine and one of ten times the
# target is far too long, whatever their exact lengths.
NEGLIGIBLE_WAIT, HOPELESS_WAIT = 0.25, 10
# Leaving out any one of a few users frees a full cluster. That says nothing about the user, unless
# theirs is this much of the work, and this many times the next user's.
DOMINANT_SHARE, DOMINANT_FACTOR = 0.25, 2
# A percentile can be met by starving the few largest jobs. So a promise also counts as missed if
# this much more of its work than in the record is still queued at the end, past its target.
MOST_BACKLOG_SHARE = 0.05

# ---- The odds. benchmarks/odds.py chooses these, and scores each cluster on the others' choice.

# Next quarter's waits are the last one's, moved so far towards its second half's.
LATE_WEIGHT = 0.3
# The standard deviation of the logarithm of next quarter's wait. It grows with the square root of
# the quarters ahead, for the year over which that could be measured.
QUARTER_DEVIATION = 0.48
# So much of a wait is the scheduler's own delay, which is the same in a busy quarter.
STEADY_SECONDS = MINUTE

# ---- The options

# Scaling drops or repeats whole days of a user's work, which is too coarse for less than this.
LEAST_GROWTH = 0.02
# A policy helps if it takes this much off a wait that is too long, or off the chance of a miss.
LEAST_HELP = 0.1
# Filler or an option harms jobs that wait this many times longer with it than without.
HARM = 1.3
# Hardware that has gone is slow to get back, so retiring leaves room for at least this growth.
RETIRING_GROWTH, RETIRING_GROWTH_WITHOUT_FORECAST = 1.25, 2.0
RETIRING_UTILIZATION, LEAST_RETIRED_SHARE, LEAST_RETIRING_SECONDS = 0.85, 0.1, 13 * DAY
# From this utilization on, users hold back work that they would submit if there were room.
FULL_UTILIZATION = 0.7

# ---- The choice

# No price is surer than this, so between such options the smaller change wins.
SAME_COST_SHARE = 0.05
# For hardware that is listed with a price and no life. The plan says so where it uses this.
USUAL_LIFE_YEARS = 5
