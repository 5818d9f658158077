import os
from pathlib import Path

# Before NumPy loads: with a worker on each core, threads of its own would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
import soundfile
import voices
from hypothesis import HealthCheck, settings

import voxkin
import voxkin.cli

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    database=None,
    deadline=None,  # neither this nor the next may fail a test because the machine is busy
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public speech and test files beside the checkout."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {SHARED}")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _scratch_home(tmp_path_factory):
    """Tests never touch the user's own cache or store."""
    home = tmp_path_factory.mktemp("home")
    os.environ.pop("VOXKIN_DEBUG", None)
    os.environ.update(VOXKIN_CACHE=str(home / "cache"), VOXKIN_STORE=str(home / "speakers.db"))


@pytest.fixture(scope="session")
def clips():
    """The synthetic examples, as "john-1" and so on."""
    folder = Path(voxkin.__file__).with_name("examples")
    return {
        path.stem.removeprefix("synthetic-"): str(path) for path in sorted(folder.glob("*.ogg"))
    }


@pytest.fixture(scope="session")
def corpus(shared, tmp_path_factory):
    """A manifest of real speech: 40 speakers' first 15 s in each of two sessions at most."""
    folder = tmp_path_factory.mktemp("corpus")
    genders = dict(map(str.split, (shared / "speech/dev/spk2gender").read_text().splitlines()))
    rows = ["path,speaker,session,gender,channel"]
    for speaker, gender in genders.items():
        (folder / speaker).mkdir()
        for number, source in enumerate(sorted((shared / "speech/dev" / speaker).iterdir())[:2]):
            samples, rate = soundfile.read(source, 15 * 16000)
            soundfile.write(folder / speaker / f"{source.stem}.wav", samples, rate)
            rows.append(
                f"{speaker}/{source.stem}.wav,{speaker},{source.stem},{gender},line{number}"
            )
    (folder / "train.csv").write_text("\n".join(rows))
    return folder / "train.csv"


@pytest.fixture(scope="session")
def synthetic_corpus(tmp_path_factory):
    """A manifest of synthesised speech: 24 speakers, with 15 s in each of two sessions."""
    folder, rows = tmp_path_factory.mktemp("synthetic"), ["path,speaker,session,gender,channel"]
    for speaker in range(24):
        (folder / (name := f"voice{speaker:02}")).mkdir()
        for session in range(2):
            path = f"{name}/{session}.wav"
            soundfile.write(folder / path, voices.speak(speaker, session, 15), voices.RATE)
            rows.append(f"{path},{name},{session},{'fm'[speaker % 2]},line{session}")
    (folder / "train.csv").write_text("\n".join(rows))
    return folder / "train.csv"


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its exit code and both of its outputs."""

    def run(*arguments):
        code = voxkin.cli.run([str(each) for each in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def small_model(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "vq.voxkin"
    voxkin.train(corpus, "vq-map", settings={"components": 16}).save(path)
    return path
