"""Merges the stored records into attempts, so that a job counts once whatever files it is in."""

from slurmcap.warehouse import views
from slurmcap.warehouse.statements import Connection, run

# How a row without an id is recognised as a known attempt, the surest way first.
_TESTS = ("run", "end", "row running", "attempt running", "row pending", "attempt pending")


def begin(con: Connection) -> None:
    views.create_macros(con)
    run(con, "load/begin")


def merge(con: Connection) -> None:
    """Rebuilds the attempts whose records were marked as changed since `begin`."""
    run(con, "load/find_shared_ids")
    run(con, "load/match_by_id")
    if run(con, "load/match_by_content/find_moments")[0][0]:
        _match_by_content(con)
    run(con, "load/merge")
    run(con, "load/gpu_shares")
    run(con, "load/pools")


def merge_all_again(con: Connection) -> None:
    con.execute("begin")
    begin(con)
    run(con, "load/mark_all_changed")
    merge(con)
    con.execute("commit")


def _match_by_content(con: Connection) -> None:
    [(turns,)] = run(con, "load/match_by_content/begin")
    for turn in range(1, turns + 1):
        run(con, "load/match_by_content/begin_turn", turn=turn)
        for test in _TESTS:
            if not run(con, "load/match_by_content/can_pair")[0][0]:
                break
            run(con, "load/match_by_content/pair", test=test)
        else:
            run(con, "load/match_by_content/pair_remaining")
        run(con, "load/match_by_content/end_turn")
