"""A job's options, kept in a TOML file beside its code."""

import shlex
from pathlib import Path
from typing import Any

from batchyard.jobs.submitting.toml_files import is_scalar, read_toml, require_known_key
from batchyard_jobs.errors import InputError

DEFAULT_FILE = Path("batchyard.toml")
_TEXT, _AMOUNT, _COUNT, _FLAG = "text in quotes", "an amount", "a whole number", "true or false"
_COMMAND, _NAMES = "a command, or a list of its words", "a list of names"
_VALUES, _LISTS = "a table of names and values", "a table of names and lists of values"
_PATHS = ("workdir", "requirements")
_KEYS = {
    **dict.fromkeys(["team", "name", "image", "accelerator", "priority", *_PATHS], _TEXT),
    **dict.fromkeys(["time_limit", "after", "schedule", "time_zone", "memory", "disk"], _TEXT),
    **dict.fromkeys(["completions", "parallelism", "retries", "ttl", "nodes"], _COUNT),
    **dict.fromkeys(["spot", "profile"], _FLAG),
    "cpu": _AMOUNT,
    "command": _COMMAND,
    "secrets": _NAMES,
    "set_env": _VALUES,
    "grid": _LISTS,
}
_SHELL_OPERATORS = {"&&", "||", ";", "|", ">", ">>", "<", "&"}


def read_request_file(file: Path) -> dict[str, Any]:
    """The fields of a JobRequest, and `team`. Paths are relative to the file."""
    # A decimal stays as it was typed: 3.10 is not 3.1.
    document = read_toml(file, parse_float=str)
    options = {key.replace("-", "_"): value for key, value in document.items()}
    for key, value in options.items():
        require_known_key(key, _KEYS, file)
        if not _is_a(_KEYS[key], value):
            raise InputError(f"{file}: {key} has the wrong type.", hint=f"Make it {_KEYS[key]}.")
    for key in options.keys() & {*_PATHS}:
        options[key] = file.parent / Path(options[key]).expanduser()
    if isinstance(options.get("command"), str):
        options["command"] = _words(options["command"], file)
    return options


def _is_a(kind: str, value: Any) -> bool:
    is_list = isinstance(value, list) and all(map(is_scalar, value))
    is_table = isinstance(value, dict)
    return {
        _TEXT: isinstance(value, str),
        _AMOUNT: type(value) in (str, int),
        _COUNT: type(value) is int,
        _FLAG: isinstance(value, bool),
        _COMMAND: isinstance(value, str) or is_list,
        _NAMES: is_list and all(isinstance(it, str) for it in value),
        _VALUES: is_table and all(map(is_scalar, value.values())),
        _LISTS: is_table
        and all(isinstance(it, list) and _is_a(_COMMAND, it) for it in value.values()),
    }[kind]


def _words(command: str, file: Path) -> list[str]:
    if "\N{NO-BREAK SPACE}" in command:
        raise InputError(
            f"{file}: command has a no-break space, as text from a web page may.",
            hint="Type its spaces again, or give a list of its words.",
        )
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"{file}: command: {error}.", hint="Check its quotes.") from error
    needs_shell = _SHELL_OPERATORS & {*words} or "$" in command or "\n" in command.strip()
    return ["sh", "-ec", command] if needs_shell else words
