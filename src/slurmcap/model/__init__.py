"""What-ifs: `predict(model, workload, change)`. `model.fitting` makes the first two."""

from slurmcap.model.change import Change, Checkpoints, Split
from slurmcap.model.model import Model
from slurmcap.model.prediction import predict
from slurmcap.model.result import Result, Stats, Waits
from slurmcap.model.workload import WORK, Workload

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
