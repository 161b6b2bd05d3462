"""What-ifs: `predict(model, workload, scenario)`. `model.fitting` makes the first two."""

from slurmcap.model.model import Model
from slurmcap.model.prediction import Prediction, predict
from slurmcap.model.result import Result, Stats, Waits
from slurmcap.model.workload import WORK, Workload

__all__ = ["WORK", "Model", "Prediction", "Result", "Stats", "Waits", "Workload", "predict"]
