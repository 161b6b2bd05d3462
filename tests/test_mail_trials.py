"""A trial of the mail on a port that a relay might have too."""

import pytest

from slurmcap.mail.servers import Server


@pytest.mark.parametrize("trial", [Server("localhost", 2525), Server("mailpit.example.org", 25)])
def test_it_counts_only_for_the_same_server(trial):
    assert trial.may_be(trial)
    assert not trial.may_be(Server("smtp.example.org", 587))
    assert not Server("smtp.example.org", trial.port).may_be(trial)
