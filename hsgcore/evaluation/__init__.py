"""Measuring and comparing recipes. docs/evaluation.md is the guide.

>>> from hsgcore.evaluation import Protocol, compare
>>> comparison = compare("faces/", ["eigenface", "paper"], protocol=Protocol(repeats=10))
>>> comparison["paper"].rank(1)
>>> comparison.difference("paper", "eigenface").p
"""

from hsgcore.evaluation.api import compare, compare_pairs, evaluate, evaluate_pairs, run_experiment
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.comparison import Comparison
from hsgcore.evaluation.experiment import Experiment
from hsgcore.evaluation.pairs.results import PairComparison, PairEvaluation
from hsgcore.evaluation.protocols import Protocol
from hsgcore.evaluation.statistics import Difference, Estimate
from hsgcore.evaluation.summary import Evaluation

__all__ = [
    "Cache",
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "Experiment",
    "PairComparison",
    "PairEvaluation",
    "Protocol",
    "compare",
    "compare_pairs",
    "evaluate",
    "evaluate_pairs",
    "run_experiment",
]
