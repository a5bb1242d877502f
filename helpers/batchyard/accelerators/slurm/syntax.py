"""The syntax that Slurm's files share: `Key=value`, comments, continued lines and Include."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from batchyard.accelerators.slurm.hostlist import expand
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import DEEPEST, Tally

_PAIR = re.compile(r'\s*([\w.]+)\s*[-+*/]?=\s*(?:"([^"]*)"|(\S+))(?:\s+|$)', re.ASCII)
_INCLUDE = re.compile(r"include\s+(\S+)\s*", re.ASCII | re.IGNORECASE)
# A backslash keeps the next character, and alone at the end it joins the next line.
_CODE = re.compile(r"((?:[^\\#]|\\\S|\\\s(?=\s*[^\s#]))*)(\\)?", re.ASCII)
_BLANKS = " \t\r\f\v"
_MOST_FILES = 10_000


class RefusedLineError(InputError):
    """Slurm itself would not start with this line."""

    def __init__(self, where: str, message: str, *, hint: str) -> None:
        super().__init__(message, hint=hint)
        self.where = where


@dataclass(frozen=True, eq=False)
class Line:
    where: str
    # By key in lower case, in the line's order.
    values: dict[str, str]
    # Its file's.
    tally: Tally

    @property
    def kind(self) -> str:
        return next(iter(self.values))

    def names(self, key: str) -> list[str]:
        try:
            names = expand(self.values.get(key, ""))
        except ValueError as error:
            message = f"{self.values[key][:200]} {error}."
            raise RefusedLineError(self.where, message, hint="Correct the list.") from None
        self.tally.add(self.where, values=len(names), characters=sum(map(len, names)))
        return names


@dataclass
class ConfFile:
    lines: list[Line] = field(default_factory=list)
    # The file, and those that it includes.
    paths: list[Path] = field(default_factory=list)
    # Of all those files.
    size: int = 0
    # Of the names that its ranges stand for.
    tally: Tally = field(default_factory=lambda: Tally(limits.SLURM))

    def last(self, key: str) -> Line | None:
        """The line that counts, of those that start with `key`."""
        return next((line for line in reversed(self.lines) if line.kind == key), None)

    def value(self, key: str, default: str = "") -> str:
        line = self.last(key)
        return line.values[key] if line else default


def read_conf(path: Path) -> ConfFile:
    conf = ConfFile()
    _read_into(conf, path, including=())
    return conf


def _read_into(conf: ConfFile, path: Path, *, including: tuple[Path, ...]) -> None:
    conf.paths.append(path)
    including = (*including, path.resolve())
    if len(including) > DEEPEST or len(conf.paths) > _MOST_FILES:
        raise InputError(
            f"{conf.paths[0]} includes over {_MOST_FILES:,} files, or nests them more than "
            f"{DEEPEST} levels deep.",
            hint="Look for a file that is included many times over.",
        )
    content = _text_of(path)
    conf.size += len(content)
    limits.SLURM.require(conf.size, conf.paths[0], "and what it includes are larger than")
    for number, text in _joined_lines(content):
        where = f"{path}:{number}"
        if include := _INCLUDE.fullmatch(text):
            name = re.sub("%c", lambda _: conf.value("clustername").lower(), include[1])
            included = path.parent / name
            if not included.is_file():
                message = f"Include names {included}, which is not a file."
                raise RefusedLineError(where, message, hint="Correct the path, or remove the line.")
            if included.resolve() in including:
                message = f"{included} includes itself."
                raise RefusedLineError(where, message, hint="Remove the line.")
            _read_into(conf, included, including=including)
        elif text.strip(_BLANKS):
            conf.lines.append(Line(where, _values(text, where), conf.tally))


def _text_of(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file.", hint="Name one of Slurm's .conf files.")
    content = limits.SLURM.read_file(path)
    if b"\0" in content:
        hint = "If it is UTF-16, which Slurm cannot read either, save it as UTF-8."
        raise InputError(f"{path} is not plain text.", hint=hint)
    if b"\r" in content.strip() and b"\n" not in content:
        message = f"{path} ends its lines with carriage returns, so Slurm sees one long line."
        raise InputError(message, hint="Save it with Unix line ends.")
    return os.fsdecode(content)


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each without its comment, and with the number of its first line."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        code = _CODE.match(line)
        assert code
        parts.append(re.sub(r"\\(.)", r"\1", code[1]))
        if not code[2]:
            yield number + 1 - len(parts), "".join(parts)
            parts = []


def _values(text: str, where: str) -> dict[str, str]:
    for character in re.sub(r'"[^"]*"', "", text):
        if character not in _BLANKS and unicodedata.category(character) in ("Cc", "Cf", "Zs"):
            raise RefusedLineError(
                where,
                f"The line has the invisible character U+{ord(character):04X}.",
                hint="Save the file with plain spaces, Unix line ends and no byte order mark.",
            )
    values = {}
    position = 0
    while position < len(text):
        pair = _PAIR.match(text, position)
        if not pair:
            raise RefusedLineError(
                where,
                f"{text[position:].strip()[:60]!r} is not Key=value.",
                hint="Put no space in a value, # before a comment, and nothing before Include.",
            )
        values[pair[1].lower()] = pair[3] or pair[2]
        position = pair.end()
    return values
