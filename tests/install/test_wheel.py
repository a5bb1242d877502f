"""Every way to pack batchyard takes all of it, and nothing else that lies in the checkout."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from batchyard.blueprint.tree import PARTS
from install.checkout import SECRET, copy_checkout, litter
from support.commands import batchyard, files_in, run


def build(checkout, target, folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder, cwd=checkout).ok()
    [built] = folder.iterdir()
    return built


def installed_by(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        return {name: archive.read(name) for name in names}


def sources(checkout):
    """Where in a wheel each file belongs, worked out without the build's settings."""
    places = {
        "helpers/batchyard": "batchyard",
        "6-appsource/batchyard_jobs": "batchyard_jobs",
    } | {part: f"batchyard/_blueprint/{part}" for part in PARTS}
    files = {}
    for folder, _, names in os.walk(checkout, followlinks=True):
        for path in (Path(folder, name) for name in names):
            name = path.relative_to(checkout)
            if part := next(filter(name.is_relative_to, places), None):
                files[str(places[part] / name.relative_to(part))] = path.read_bytes()
    return files


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return sources(copy_checkout(tmp_path_factory.mktemp("clean")))


@pytest.fixture(scope="module")
def littered(tmp_path_factory):
    return litter(copy_checkout(tmp_path_factory.mktemp("littered")))


def assert_same(files, expected):
    assert sorted(files.keys() - expected.keys()) == []
    assert sorted(expected.keys() - files.keys()) == [], "Add its kind to pyproject's `exclude`."
    assert [name for name in files if files[name] != expected[name]] == []


def test_the_wheel(littered, expected, tmp_path):
    assert_same(installed_by(build(littered, "wheel", tmp_path)), expected)


def test_the_sdist_and_the_wheel_made_from_it(littered, expected, tmp_path):
    sdist = build(littered, "sdist", tmp_path / "sdist")
    run("tar", "-xf", sdist, "--strip-components=1", cwd=tmp_path).ok()
    assert SECRET.encode() not in files_in(tmp_path).values()
    assert_same(installed_by(build(tmp_path, "wheel", tmp_path / "wheel")), expected)


def test_init_run_from_the_checkout_and_the_wheel_that_it_packs(littered, expected, tmp_path):
    editable = {"PYTHONPATH": f"{littered / 'helpers'}{os.pathsep}{littered / '6-appsource'}"}
    where = run(sys.executable, "-c", "import batchyard; print(batchyard.__file__)", env=editable)
    assert Path(where.ok().out).is_relative_to(littered)
    batchyard("init", tmp_path, env=editable).ok()
    assert [path for path, held in files_in(tmp_path).items() if held == SECRET.encode()] == []
    [wheel] = tmp_path.rglob("*.whl")
    assert_same(installed_by(wheel), expected)
