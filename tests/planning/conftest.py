from unittest.mock import patch

import pytest


@pytest.fixture(scope="module")
def one_replay_for_each_trial():
    """For ailments that are too plain for chance to hide."""
    with patch("slurmcap.model.replays.MOST_REPLAYS", 1):
        yield
