"""Rebuild the built-in model: the default system, trained on `train/` and calibrated on `dev/`.

    python recipes/builtin.py ../shared/speech
"""

import argparse
import logging
from pathlib import Path

from msgspec.structs import replace

import voxkin
from voxkin.model import BUILTIN

CREDIT = (
    "Trained and calibrated on excerpts of LibriSpeech (© 2014 Vassil Panayotov, CC BY 4.0; "
    "Panayotov, Chen, Povey and Khudanpur, ICASSP 2015) and speechocean762 (Zhang et al., "
    "Interspeech 2021)."
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=BUILTIN)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    model = voxkin.train(args.speech / "train", settings={"calibrate": False})
    model, reports = voxkin.calibrate(args.speech / "dev", model, simulate_calls=True)
    replace(model, credit=CREDIT).save(args.output)
    print(*reports, sep="\n")
