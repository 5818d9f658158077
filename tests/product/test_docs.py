"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import doctest
import inspect
import json
import os
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from types import FunctionType

import pytest

import voxkin
import voxkin.cli
from voxkin.training.systems.registry import SYSTEMS

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Blocks marked sh or python. Those marked text are outlines."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, corpus, tmp_path):
    (tmp_path / "src").symlink_to(ROOT / "src")
    people = sorted(corpus.parent.glob("*/"))
    for name, folders in ("speakers", people[:10]), ("others", people[10:16]):
        (tmp_path / name).mkdir()
        for folder in folders:
            (tmp_path / name / folder.name).symlink_to(folder)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, blocks in groupby(examples(page), lambda block: block[0]):
        program = "".join(text for _, text in blocks)
        command = ["bash", "-ec", program] if language == "sh" else [sys.executable, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_reference_lists_every_command_and_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text()))
    assert {*voxkin.cli.voxkin.commands, *voxkin.__all__} <= listed
    assert set(voxkin.__all__) <= set(dir(voxkin))
    assert all(getattr(voxkin, name).__name__ == name for name in voxkin.__all__)


def public_callables():
    """Each exported name, and each public method that an exported class defines."""
    for name in voxkin.__all__:
        yield (found := getattr(voxkin, name))
        for key, member in vars(found).items() if inspect.isclass(found) else ():
            if not key.startswith("_") and isinstance(member, FunctionType | classmethod):
                yield getattr(found, key)


@pytest.mark.parametrize("item", list(public_callables()), ids=lambda item: item.__qualname__)
def test_docstrings_describe_every_parameter_and_result(item):
    text, signature = inspect.getdoc(item), inspect.signature(item)
    described = ", ".join(re.findall(r"^\*?([\w, ]+) : ", text, re.M)).split(", ")
    internal = {"self", "bands", "calibrations", "mean_conditions", "rules", "coarse_voiceprints"}
    internal |= {"populations", "validations", "diarizer"}
    assert signature.parameters.keys() - internal <= {*described}
    if not inspect.isclass(item) and signature.return_annotation is not None:
        assert re.search(r"^(Returns|Yields)\n-+$", text, re.M)


def test_docstring_examples(synthetic_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "speakers").symlink_to(synthetic_corpus.parent)
    parser, runner, names = doctest.DocTestParser(), doctest.DocTestRunner(), {}
    for item in voxkin, *public_callables():
        test = parser.get_doctest(inspect.getdoc(item), names, item.__name__, None, None)
        runner.run(test, clear_globs=False)
        names = names or test.globs
    assert runner.tries > 40
    assert not runner.failures


@pytest.mark.parametrize("name", voxkin.cli.voxkin.commands)
def test_help_explains_every_option_and_shows_an_example_that_parses(cli, name):
    command = voxkin.cli.voxkin.commands[name]
    assert all(each.help for each in command.params if each.param_type_name == "option")
    shown = re.findall(rf"^ +voxkin {name} (.+)", cli(name, "--help")[1], re.M)
    assert shown
    for arguments in shown:
        command.make_context(name, arguments.split())


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_setting_is_described(cli, system):
    lines = cli("systems", system)[1].splitlines()
    settings = json.loads(cli("systems", system, "--json")[1])
    assert [line.split()[0] for line in lines[::2]] == list(settings)
    assert all(line.endswith(".") for line in lines[1::2])


def test_comparing_loads_no_training_code():
    program = "import sys, voxkin; voxkin.compare(*sys.argv[1:]); print(*sys.modules)"
    clip = ROOT / "src/voxkin/examples/synthetic-john-1.ogg"
    loaded = subprocess.check_output([sys.executable, "-c", program, clip, clip], text=True).split()
    assert "voxkin.model.gallery" in loaded
    assert not [
        name for name in loaded if re.match(r"voxkin.*(train|augment|jobs)|sklearn|torch", name)
    ]
