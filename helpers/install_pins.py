"""The Makefile's installer: `install_pins.py VENV ARGUMENTS...` is `pip install` into VENV.

It makes VENV if need be, and uses uv, which is several times faster. uv reads none of pip's
settings, so it is given them. With a setting that it cannot be given, pip does the work.
"""

import ast
import os
import subprocess
import sys
import venv
from pathlib import Path

UV_PIN = "uv==0.13.8"
PROJECT_VENV = Path(__file__).absolute().parents[1] / ".venv"
# Variables and not flags, as an index's address may hold a password.
UV_VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "default-timeout": "UV_HTTP_TIMEOUT",
    "index-url": "UV_DEFAULT_INDEX",
    "retries": "UV_HTTP_RETRIES",
    "timeout": "UV_HTTP_TIMEOUT",
}
# These have no bearing on where packages come from.
HARMLESS = {
    "break-system-packages",
    "cache-dir",
    "config-file",
    "disable-pip-version-check",
    "no-cache-dir",
    "no-color",
    "no-input",
    "progress-bar",
    "require-virtualenv",
    "root-user-action",
}


def pip(*arguments: str | Path) -> list[str | Path]:
    return [PROJECT_VENV / "bin" / "python", "-m", "pip", "--disable-pip-version-check", *arguments]


def pip_settings() -> dict[str, str]:
    """Those that `pip install` would use, from its files and variables."""
    listing = subprocess.run(pip("config", "list"), check=True, stdout=subprocess.PIPE, text=True)
    found = dict(line.split("=", 1) for line in listing.stdout.splitlines())
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in found.items()
        if key.startswith(section)
    }


def uv_variables(settings: dict[str, str]) -> dict[str, str] | None:
    """None if uv cannot follow the settings."""
    if settings.keys() - {*UV_VARIABLES, *HARMLESS, "find-links"}:
        return None
    variables = {UV_VARIABLES[key]: settings[key] for key in settings.keys() & UV_VARIABLES.keys()}
    if links := settings.get("find-links", "").split():
        variables["UV_FIND_LINKS"] = ",".join(links)
    return variables


def install(folder: Path, arguments: list[str]) -> int:
    if not (PROJECT_VENV / "bin" / "pip").exists():
        venv.create(PROJECT_VENV, symlinks=True, with_pip=True)
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, symlinks=True)
    variables = uv_variables(pip_settings())
    if variables is not None:
        uv = PROJECT_VENV / "bin" / "uv"
        if not uv.exists():
            subprocess.run(pip("install", "--quiet", UV_PIN), check=False)
        command = [uv, "pip", "install", "--quiet", "--no-config", "--python", python, *arguments]
        if uv.exists() and subprocess.run(command, env=os.environ | variables).returncode == 0:
            return 0
        print("uv could not install the packages. Trying with pip.", file=sys.stderr)
    options = ["--quiet", "--no-compile", "--use-pep517"]
    return subprocess.run(pip("--python", python, "install", *options, *arguments)).returncode


if __name__ == "__main__":
    sys.exit(install(Path(sys.argv[1]), sys.argv[2:]))
