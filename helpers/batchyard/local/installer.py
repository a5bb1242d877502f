"""`uv` for pods, with this machine's package index. A pod inherits no variable of the user's."""

import configparser
import os
import shlex
import sys
from pathlib import Path

import platformdirs

from batchyard.files.folders import cache_folder
from batchyard_jobs.store.atomic import write_atomically

_PIP_TO_UV = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
}
_PASSED_ON = ("UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NETRC")


def write_installer(folder: Path) -> None:
    """A job's own variables win. Only its owner can read it, as an index may have a password."""
    variables = {"UV_CACHE_DIR": str(cache_folder() / "uv"), "NETRC": str(Path.home() / ".netrc")}
    if (own := platformdirs.user_config_path("uv") / "uv.toml").is_file():
        variables["UV_CONFIG_FILE"] = str(own)
    variables |= _from_pip()
    if "UV_INDEX_URL" in os.environ:
        variables.pop("UV_DEFAULT_INDEX", None)
    variables |= {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(_PASSED_ON) and name.isidentifier()
    }
    lines = [
        f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(value)}'
        for name, value in variables.items()
    ]
    python = shlex.quote(str(folder / "python"))
    script = "\n".join(["#!/bin/sh", *lines, f'exec {python} -m uv "$@"', ""])
    write_atomically(folder / "uv", script, mode=0o700)


def _from_pip() -> dict[str, str]:
    """uv reads none of pip's settings."""
    files = [Path("/etc/pip.conf"), Path.home() / ".pip" / "pip.conf"]
    files += [platformdirs.user_config_path("pip") / "pip.conf", Path(sys.prefix, "pip.conf")]
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read([] if named == os.devnull else [*files, named])
    except (configparser.Error, UnicodeError):
        parser.clear()
    settings = {
        key.replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for key, value in parser.items(section)
    }
    found = {
        variable: os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or settings.get(key, "")
        for key, variable in _PIP_TO_UV.items()
    }
    # pip passes over a folder that is missing, and uv stops at it.
    links = [it for it in found["UV_FIND_LINKS"].split() if "://" in it or Path(it).exists()]
    found["UV_FIND_LINKS"] = ",".join(links)
    return {variable: " ".join(value.split()) for variable, value in found.items() if value}
