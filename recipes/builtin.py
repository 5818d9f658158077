"""Rebuild the built-in model: the default system, trained on `train/` and calibrated on `dev/`.

python ../shared/speech/prepare DATA
python recipes/builtin.py DATA
"""

import argparse
import logging
from pathlib import Path

from msgspec.structs import replace

import voxkin
from voxkin.model.model import BUILTIN

CREDIT = (
    "Trained and calibrated on excerpts of LibriSpeech (© 2014 Vassil Panayotov, CC BY 4.0; "
    "Panayotov, Chen, Povey and Khudanpur, ICASSP 2015) and speechocean762 (Zhang et al., "
    "Interspeech 2021)."
)


def development(data: Path, genders: dict[str, str]) -> list[voxkin.Utterance]:
    """Each development session as it was recorded, and over a line that training never met."""
    return [
        voxkin.Utterance(voxkin.Recording(str(path)), *path.parts[-3:-1], genders[path.parts[-3]])
        for path in sorted(data.glob("*/long/*/*/enroll.wav"))
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--dev", default=Path(__file__).parents[2] / "shared/speech/dev")
    parser.add_argument("-o", "--output", type=Path, default=BUILTIN)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    genders = {each.speaker: each.gender for each in voxkin.read_corpus(args.dev)}
    model = voxkin.train(args.data / "wide/train.csv", settings={"calibrate": False})
    model, reports = voxkin.calibrate(development(args.data, genders), model)
    replace(model, credit=CREDIT).save(args.output)
    print(*reports, sep="\n")
