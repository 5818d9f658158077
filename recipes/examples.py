"""Synthesise the example clips. Needs `pip install piper-tts huggingface_hub soundfile soxr`.

Piper samples its prosody at random, so each run gives slightly different audio.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

FOLDER = Path(__file__).resolve().parents[1] / "src/voxkin/examples"
RATE = 16_000
TEXTS = {
    "en_US-ljspeech-medium": [
        "The ferry leaves the harbour at a quarter past six, and if the fog has lifted by then, "
        "you should reach the northern island in time for breakfast.",
        "My neighbour grows yellow tomatoes on her roof. Every August she brings us a large "
        "basket, and asks for nothing but the empty jars.",
    ],
    "en_US-john-medium": [
        "We measured the old bridge twice on Thursday morning, because nobody at the office "
        "could believe that it had grown longer in the heat.",
        "Please put the spare keys back in the kitchen drawer. A plumber is coming around noon, "
        "and he will need to unlock the cellar.",
    ],
    "en_GB-cori-high": [
        "A young fox crossed the railway just before dawn, paused beside the signal box, and "
        "vanished into the thick hedge behind our village school.",
        "Choose a heavy pan, warm the butter gently, and keep stirring while you pour. Good "
        "sauce takes patience, though very little skill.",
    ],
}


def load_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    stem = f"en/{locale}/{speaker}/{quality}/{name}"
    files = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(*files)


def main() -> None:
    for name, texts in TEXTS.items():
        voice = load_voice(name)
        for number, text in enumerate(texts, 1):
            speech = np.concatenate([part.audio_float_array for part in voice.synthesize(text)])
            # Piper peaks at full scale, which resampling and coding would overshoot.
            speech = 0.7 * soxr.resample(speech, voice.config.sample_rate, RATE)
            path = FOLDER / f"synthetic-{name.split('-')[1]}-{number}.ogg"
            soundfile.write(path, speech, RATE, subtype="OPUS", compression_level=0.84)
            print(f"{path.name}: {len(speech) / RATE:.1f} s, {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
