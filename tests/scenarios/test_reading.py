"""Mistakes in a file of scenarios that show without any history."""

import pytest

from slurmcap.config import load_config, load_scenarios
from slurmcap.errors import SlurmcapError

NODE = '[[hardware]]\nname = "h200"\ngpus = 8\ncpus = 96\nmemory_gib = 1024\n'
ONE = '[[scenarios]]\nname = "a"\n'


@pytest.mark.parametrize("read", [load_config, load_scenarios])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ONE + "add_node = { h200 = 2 }", "Did you mean `add_nodes`"),
        (ONE + "add_nodes = { h200 = -2 }", "cannot be negative.*`retire`"),
        (ONE + "add_nodes = { h200 = 1.5 }", "whole numbers"),
        (ONE + "add_nodes = 2", "h200 = 2"),
        (ONE + "growth = { lab = -1 }", "growth.lab"),
        (ONE + "max_gpus_per_user = true", "max_gpus_per_user"),
        (ONE + "max_time = 2", "with a unit"),
        (ONE + ONE, "2 entries are named 'a'"),
        (ONE.replace('"a"', '"Today"'), "another name"),
        (ONE.replace("scenarios", "scenario"), "Did you mean `scenarios`"),
        (ONE.replace("[[scenarios]]", "[scenarios]"), r"start each entry with \[\[scenarios"),
        (NODE + 'price = "300.000"', "price"),
        (NODE + "speed = { a100 = 0 }", "speed.a100"),
        (NODE.replace("cpus = 96\n", ""), r"hardware\[1\].cpus` is missing"),
    ],
)
def test_a_mistake_is_named(tmp_path, read, text, words):
    (tmp_path / "asked.toml").write_text(text)
    with pytest.raises(SlurmcapError, match=f"asked.toml.*{words}"):
        read(tmp_path / "asked.toml")


def test_a_file_saved_on_windows_reads_as_the_config_does(tmp_path):
    text = NODE + ONE + 'max_time = "2-00:00:00"\nretire = "v100"\ngrowth = 2\n'
    (tmp_path / "clean.toml").write_text(text)
    (tmp_path / "saved.toml").write_text(text, encoding="utf-16", newline="\r\n")
    saved, config = load_scenarios(tmp_path / "saved.toml"), load_config(tmp_path / "clean.toml")
    assert (saved.hardware, saved.scenarios) == (config.hardware, config.scenarios)
    [own] = saved.scenarios
    assert (own.max_time, own.retire, own.growth) == (172_800, ("v100",), {"all": 2})
