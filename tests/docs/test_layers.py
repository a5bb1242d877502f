"""The picture of the layers is the one that `make lint` enforces."""

import re
import tomllib

from docs.pages import Page
from support import REPOSITORY


def test_the_picture_shows_the_enforced_layers():
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    enforced = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    picture = Page("docs/contributing.md").text.partition("```text\n")[2].partition("```")[0]
    drawn = [re.split(" {3,}", row)[0].split() for row in picture.splitlines()]
    assert [["__main__"], *drawn] == [layer.split(" | ") for layer in enforced]
