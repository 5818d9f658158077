"""Fuzz Voxkin's own parsers: any outcome but a result or a VoxkinError is a finding.

pip install atheris
python fuzz/parsers.py -max_total_time=60 -timeout=5
"""

import io
import struct
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
import soundfile

with atheris.instrument_imports(include=["voxkin.data", "voxkin.audio"]):
    from voxkin.audio.reading import read_pieces
    from voxkin.data.corpus import read_corpus
    from voxkin.data.matrices import read_matrix
    from voxkin.data.metadata import read_metadata
    from voxkin.data.recording import Recording
    from voxkin.data.score_files import read_scores
    from voxkin.data.trials import read_trials
    from voxkin.errors import VoxkinError
    from voxkin.jobs.locating import read_enrollments


def matrix(path):
    read_matrix(Recording(str(path)))


def vectors(path):
    for utterance in read_corpus(path):
        if utterance.recording.offset is not None:
            read_matrix(utterance.recording)


def audio(path):
    list(read_pieces(path, max_seconds=10))


def sound(format, subtype):
    soundfile.write(file := io.BytesIO(), np.eye(40, 2) / 2, 8000, subtype, format=format)
    return file.getvalue()


def directory(path):
    read_corpus(path.parent)


np.save(NPY := io.BytesIO(), np.ones((2, 2), np.float32))
WAV_SCP = b"u sph2pipe -f wav -p -c 1 -t 1:2 x.sph |\nv a.wav:B@1-2\n"
ARK = b"u \0BFM " + struct.pack("<bibif", 4, 1, 4, 1, 1) + b"v [ 1 2\n 3 4 ]\n"
TARGETS = [  # the reader, the file's name and a seed
    (read_trials, "trials", b"1 a b\n0 a c\n"),
    (read_trials, "trials", b"T1 m ofwv B\n"),
    (read_trials, "trials", b"m,x,a,target,Y,N\n"),
    (read_trials, "trials", b"model,segment,channel,trial_type,start\nm,x,b,target,soon\n"),
    (read_scores, "scores", b"m x target\tm x 1,200.5\n"),
    (vectors, "list.csv", b"id,path,speaker,onset_ms,offset,duration\nu,a.wav,ann,1,0:02,2\n"),
    (directory, "wav.scp", b"u all.ark:2[0:9,:]\n"),
    (read_scores, "scores", b'Title\n\nmodelid;segmentid;side;LLR\n"a";b;a;1,5\n'),
    (read_metadata, "metadata", b"path,speaker,gender,seconds\na,b,f,1\n"),
    (read_enrollments, "models", b"T1 a.sph:A,b.sph:B\n"),
    (read_enrollments, "models", b"modelid\tsegment\tside\nT1\ta\tb\n"),
    (vectors, "list.csv", b"path,speaker,side,start,end\na.wav:B@1-2,ann,a,1,2\n"),
    (vectors, "list.csv", b"id,speaker,f1,f2\nu,ann,1,2\n"),
    (vectors, "all.ark", ARK),
    (vectors, "all.ark", b"u \0BCM3 " + struct.pack("<ffii", 0, 1, 1, 2) + b"xy"),
    (directory, "wav.scp", WAV_SCP),
    (directory, "segments", b"u u 0.5 -1 1\n"),
    (matrix, "frames.csv", b"time,f1\n0,1\n"),
    (matrix, "frames.htk", struct.pack(">iihhff", 2, 1, 4, 9, 1, 2)),
    (matrix, "frames.htk", struct.pack(">iihhffh", 5, 1, 2, 0o2011, 1, 2, 3)),
    (matrix, "frames.npy", NPY.getvalue()),
    (audio, "sound", sound("WAV", "FLOAT")),
    (audio, "sound", sound("NIST", "ULAW")),
    (
        audio,
        "sound",
        sound("NIST", "PCM_16").replace(b"-s3 pcm", b"-s26 pcm,embedded-shorten-v2.00"),
    ),
]


def main():
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = Path(scratch, "seeds")
        seeds.mkdir()
        for number, (_, _, seed) in enumerate(TARGETS):
            (seeds / str(number)).write_bytes(bytes([number]) + seed)
            (folder := Path(scratch, str(number))).mkdir()
            (folder / "utt2spk").write_text("u ann\nv bob\n")
            (folder / "wav.scp").write_bytes(WAV_SCP)

        def one_input(data):
            number = data[0] % len(TARGETS) if data else 0
            reader, name, _ = TARGETS[number]
            (path := Path(scratch, str(number), name)).write_bytes(data[1:])
            with suppress(VoxkinError):
                reader(path)

        atheris.Setup([*sys.argv, str(seeds)], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
