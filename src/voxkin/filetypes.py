"""Telling what a file holds from its first bytes or, where it has no header, from its name."""

import os
import re

HEAD_BYTES = 64  # enough for every signature

# Each starts with fixed bytes and is too long to occur by chance, so it can be searched for too.
SIGNATURES = {
    name: re.compile(pattern, re.DOTALL)
    for name, pattern in {
        "wav": rb"RIF[FX]....WAVE",
        "rf64": rb"RF64....WAVE",
        "w64": rb"riff\x2e\x91\xcf\x11",
        "aiff": rb"FORM....AIF[FC]",
        "au": rb"\.snd\0\0......\0\0\0",
        "caf": rb"caff\0\x01\0\0",
        "sphere": rb"NIST_1A\n",
        "flac": rb"fLaC[\0\x80]\0\0\x22",
        "ogg": rb"OggS\0\x02",  # the first page of a stream
        "id3": rb"ID3[\x02-\x04]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}",  # a tag before MP3 or AAC
        "mp4": rb"\0\0\0.ftyp",
        "matroska": rb"\x1aE\xdf\xa3.{1,8}B\x86",
        "amr": rb"#!AMR(?:-WB)?\n",
        "asf": rb"0&\xb2u\x8ef\xcf\x11",
        "wavpack": rb"wvpk",
    }.items()
}
# These could be the first samples of a headerless file, so its name comes before them.
_HINTS = {
    "aac": re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"),
    "mp3": re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xfd]"),
    "rare": re.compile(  # the rest of libsndfile's formats, of which HTK's comes last
        rb"dns\.|2BIT|FORM....(?:8SVX|16SV)|MATLAB 5|.{16}[\v\0]\0\0[\v\0]samp| paf|fap |PVF1"
        rb"|d\xa3.\0|\0.\xa3d|\xf0~.\x01|\x01\x04[ -~]{16}|Creative Voice|ALawSoundFile"
        rb"|Extended Instrument|.{8}\0\x02\0\0",
        re.DOTALL,
    ),
}
_LINEAR_RATES = (12000, 16000, 24000, 32000, 44100, 48000, 96000, 192000)
ANY_CODING = (".raw", ".pcm")  # programs use these names for any samples at any rate
# Asterisk's and SoX's files of one channel, as their coding and rate.
HEADERLESS = {
    **dict.fromkeys([".ul", ".ulaw", ".ulw", ".mu"], ("ulaw", 8000)),
    **dict.fromkeys([".al", ".alaw", ".alw"], ("alaw", 8000)),
    **dict.fromkeys([".sln", ".slin"], ("pcm16", 8000)),
    **{f".{kind}{hz // 1000}": ("pcm16", hz) for kind in ("sln", "slin") for hz in _LINEAR_RATES},
    ".gsm": ("gsm", 8000),
    ".vox": ("vox", 8000),
    ".g722": ("g722", 16000),
    ".g723": ("g723_1", 8000),
    ".g729": ("g729", 8000),
}
MATRIX_SUFFIXES = (".npy", ".htk", ".mfc", ".mfcc", ".plp", ".fbank", ".fea")
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
AUDIO_SUFFIXES = (
    *(".wav", ".sph", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm", ".amr", ".aac", ".mp4"),
    *(".aif", ".aiff", ".aifc", ".au", ".caf", ".nist", ".oga", ".rf64", ".w64", ".wave", ".wma"),
    *(".3gp", ".awb", ".mka", ".wv1", ".wv2", ".wav16", ".wav49", *HEADERLESS),
)


def suffix(name: str) -> str:
    """A name's extension in lower case, with its dot."""
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (a Path costs ten times as much)


def signature(head: bytes) -> str | None:
    """The audio format whose signature starts these bytes."""
    return next((name for name, pattern in SIGNATURES.items() if pattern.match(head)), None)


def audio_format(head: bytes, name: str = "") -> str | None:
    """A key of `SIGNATURES`, "headerless", "aac", "mp3" or "rare"; or else None."""
    if found := signature(head):
        return found
    if suffix(name) in HEADERLESS:
        return "headerless"
    return next((name for name, pattern in _HINTS.items() if pattern.match(head)), None)


def is_model(head: bytes) -> bool:
    """Whether these bytes start a safetensors file with Voxkin's metadata."""
    return b'"voxkin":' in head[8:HEAD_BYTES]


def is_database(head: bytes) -> bool:
    """Whether these bytes start an SQLite file, as a store is."""
    return head.startswith(b"SQLite format 3\0")
