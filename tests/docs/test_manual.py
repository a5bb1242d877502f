"""What can be checked of the manual without running it."""

import os
import re
import shlex
from pathlib import Path

import pytest

from batchyard.blueprint.tree import PARTS
from docs.command_reference import PROGRAM, subcommands
from docs.pages import MARKS, NOT_RUN, PRINTS, SAVED_AS, Page, all_pages
from docs.references import GENERATED
from support import REPOSITORY

PAGES = all_pages()
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
_PAGE_PATH = re.compile(r"(?<![\w/.-])docs/[\w/-]+\.md(?:#[\w-]+)?")
_REPOSITORY_PATH = re.compile(r"([1-6]-[a-z]+|helpers|manifests|tests)/[\w./-]*")
# Terraform and `batchyard export` write these.
_MADE_LATER = (".tfstate", ".whl")


@pytest.mark.parametrize("name", GENERATED)
def test_the_generated_pages_are_current(name):
    assert Page(name).text == GENERATED[name](), "Run `make docs`."


def test_each_key_is_explained_on_the_page_that_its_variable_names():
    text = Page("docs/reference/variables.md").text
    explained_in = dict(re.findall(r"^\| `(\w+)` .*\[(docs/\S+)\]", text, re.MULTILINE))
    assert explained_in
    for variable, page in explained_in.items():
        rows = text.partition(f"### `{variable}`\n")[2].partition("\n#")[0]
        keys = set(re.findall(r"^\| `[\w.*]*?(\w+)` ", rows, re.MULTILINE))
        pages = (Page(page), Page("docs/existing-cluster.md"))
        words = set(re.findall(r"\w+", " ".join(span for it in pages for span in it.code_spans)))
        assert keys
        assert not keys - words, f"{page} should explain these keys of {variable}."


def exists(target, *, start):
    path, _, anchor = target.partition("#")
    return (start / path).exists() and (not anchor or anchor in Page(start / path).anchors)


@each_page
def test_links_lead_somewhere(page):
    for link in page.links:
        target = page.path.name + link if link.startswith("#") else link
        assert exists(target, start=page.path.parent), link
        # `init` copies docs/ without the README.
        if page.name != "README.md":
            assert (page.path.parent / target).resolve().is_relative_to(REPOSITORY / "docs"), link


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in Page("README.md").links}
    assert {page.name for page in PAGES} - linked == {"README.md"}


@each_page
def test_the_paths_in_a_page_exist(page):
    paths = [it for it in page.code_spans if _REPOSITORY_PATH.fullmatch(it)]
    assert [
        it for it in paths if not (it.endswith(_MADE_LATER) or (REPOSITORY / it).exists())
    ] == []


def test_the_pages_that_the_source_names_exist():
    files = [REPOSITORY / "Makefile", REPOSITORY / "pyproject.toml"]
    for part in {it.partition("/")[0] for it in PARTS} | {"tests"}:
        for folder, folders, names in os.walk(REPOSITORY / part):
            folders[:] = [it for it in folders if not it.startswith((".", "__"))]
            files += [Path(folder, name) for name in names]
    named = {
        (str(file), path)
        for file in files
        for path in _PAGE_PATH.findall(file.read_text(errors="replace"))
    }
    assert named
    assert [it for it in named if not exists(it[1], start=REPOSITORY)] == []


@each_page
def test_each_block_is_followed_or_says_why_not(page):
    marks = [f"<!-- {key}: {value} -->" for it in page.blocks for key, value in it.marks.items()]
    assert sorted(page.comments) == sorted(marks), "A comment is not on the line above a block."
    for number, block in enumerate(page.blocks):
        assert block.marks.keys() <= set(MARKS), block.where
        later = [it.text for it in page.blocks[number + 1 :] if it.is_followed and not it.is_file]
        if block.is_file:
            assert any(block.marks.get(SAVED_AS, "") in text for text in later), block.where
        elif block.is_followed:
            assert block.language in ("sh", "python"), f"Nothing runs {block.where}."
            assert "&&" not in block.text, f"A failure before && passes unseen: {block.where}"
        assert not {NOT_RUN, PRINTS} <= block.marks.keys(), block.where


def test_each_page_that_has_something_to_run_has_a_test():
    tests = "".join(it.read_text() for it in Path(__file__).parent.glob("test_pages_*.py"))
    followed = {page.name for page in PAGES if any(it.is_followed for it in page.blocks)}
    assert set(re.findall(r'"(\S+\.md)"', tests)) == followed


def commands_in(script):
    """The words after each `batchyard` that starts a command."""
    for line in script.replace("\\\n", " ").splitlines():
        # Quotes would hide a command that is inside $(...).
        lexer = shlex.shlex(
            re.sub(r'"(\$\([^)]*\))"', r"\1", line), posix=True, punctuation_chars=True
        )
        lexer.whitespace_split = True
        commands = [[]]
        for word in lexer:
            if set(word) <= set(lexer.punctuation_chars):
                commands.append([])
            elif commands[-1] or not re.match(r"\w+=", word):
                commands[-1].append(word)
        yield from (words[1:] for words in commands if words[:1] == ["batchyard"])


def resolved(words):
    """The command that the first words name, and the words that are left."""
    command = PROGRAM
    while subcommands(command) and words and not words[0].startswith("-"):
        assert words[0] in subcommands(command), f"There is no such command: {words}"
        command, words = subcommands(command)[words[0]], words[1:]
    return command, words


@each_page
def test_the_commands_and_flags_are_real(page):
    for block in page.blocks:
        for words in commands_in(block.text) if block.language == "sh" else []:
            command, arguments = resolved(words)
            command.make_context(f"{block.where}: {shlex.join(words)}", arguments)

    # In a sentence a command may lack its arguments, and its first word.
    for span in page.code_spans:
        is_short = span.partition(" ")[0] in subcommands(PROGRAM) and " --" in span
        for words in commands_in(
            f"batchyard {span}" if is_short else span * ("batchyard " in span)
        ):
            command, arguments = resolved(words)
            flags = {flag for it in command.params for flag in it.opts} | {"--help", "--"}
            used = {it.strip("[]").partition("=")[0] for it in arguments}
            assert {it for it in used if it.startswith("-")} <= flags, span
