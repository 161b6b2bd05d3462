"""What-ifs: `predict(model, workload, change)`. `planning.fitting` makes the first two."""

from slurmcap.planning.whatif.change import Change, Checkpoints, Split
from slurmcap.planning.whatif.model import Model
from slurmcap.planning.whatif.prediction import predict
from slurmcap.planning.whatif.result import Result, Stats, Waits
from slurmcap.planning.whatif.workload import WORK, Workload

__all__ = [
    "WORK",
    "Change",
    "Checkpoints",
    "Model",
    "Result",
    "Split",
    "Stats",
    "Waits",
    "Workload",
    "predict",
]
