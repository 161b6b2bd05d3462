"""GPU jobs and CPU jobs are measured side by side, and never added to each other."""


def test_the_university_has_both_resources(university_history):
    assert university_history.resources == ("gpu", "cpu")
    for resource, expected in {"cpu": 5273, "gpu": 2960}.items():
        attempts = university_history.of(resource).frame("period_attempts", "is_arrival", "has_run")
        assert len(attempts.filter("is_arrival", "has_run")) == expected
