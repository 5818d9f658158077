"""Trials: reading and writing them, drawing them from a corpus, and finding their recordings."""

from voxkin.data.locating import Located, locate
from voxkin.data.pairing import cross_session_trials
from voxkin.data.trial_lists import Trials, read_trials, write_trials

__all__ = ["Located", "Trials", "cross_session_trials", "locate", "read_trials", "write_trials"]
