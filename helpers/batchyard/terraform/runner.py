"""The one adapter around python-terraform."""

import json
import signal
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import python_terraform

from batchyard import BatchyardError, InputError


@dataclass(frozen=True)
class Plan:
    file: Path
    # What `terraform show -json` prints.
    document: dict[str, Any]

    @property
    def changes(self) -> list[dict[str, Any]]:
        resources = self.document.get("resource_changes", [])
        return [resource for resource in resources if resource["change"]["actions"] != ["no-op"]]

    def output(self, name: str) -> Any:
        return self.document["planned_values"]["outputs"][name]["value"]


class _Launcher(python_terraform.Terraform):  # type: ignore[misc]
    """python-terraform passes on all of the environment or none, so `env` sets Terraform's."""

    environment: Mapping[str, str]

    def generate_cmd_string(self, cmd: str, *args: str, **options: object) -> list[str]:
        # The library would otherwise hand its own option to Terraform as a flag.
        options.pop("synchronous", None)
        assignments = [f"{name}={value}" for name, value in self.environment.items()]
        return ["/usr/bin/env", *assignments, *super().generate_cmd_string(cmd, *args, **options)]

    def read_state_file(self, file_path: str | None = None) -> None:
        """State is Terraform's to read."""


class Terraform:
    """Runs in `root` with `environment` alone, so a user's KUBE_HOST or TF_VAR_* has no effect."""

    def __init__(self, program: Path, root: Path, *, environment: Mapping[str, str]) -> None:
        self._root = root
        self._launcher = _Launcher(
            working_dir=str(root), terraform_bin_path=str(program), is_env_vars_included=False
        )
        self._launcher.environment = {
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            **environment,
        }

    def init(self, *, state: Path) -> None:
        self._read_configuration("init", "-reconfigure", f"-backend-config=path={state}")

    def plan(self, file: Path, *, tfvars: Path) -> Plan:
        self._read_configuration("plan", f"-var-file={tfvars}", f"-out={file}")
        return Plan(file, json.loads(self.run("show", "-json", str(file))))

    def apply(self, plan: Plan) -> None:
        status, output, errors = self._call("apply", "-json", str(plan.file))
        if status:
            raise BatchyardError(
                f"terraform apply failed in {self._root}:\n{_problems(output) or errors.strip()}",
                hint="What was applied is in the state. Run the command again to resume.",
            )

    def run(self, command: str, *arguments: str) -> str:
        status, output, errors = self._call(command, *arguments)
        if status:
            raise BatchyardError(
                f"terraform {command} failed in {self._root}:\n{(errors or output).strip()}",
                hint="Correct what Terraform names, and try again.",
            )
        return output

    def _read_configuration(self, command: str, *arguments: str) -> None:
        status, output, errors = self._call(command, "-json", *arguments)
        # A misspelt variable is only a warning to Terraform, and would drop every quota.
        problems = _problems(output, also="Value for undeclared variable")
        if status or problems:
            raise InputError(
                f"Terraform refused the configuration:\n{problems or errors.strip()}",
                hint="Correct terraform.tfvars, or the file named. Nothing was applied.",
            )

    def _call(self, command: str, *arguments: str) -> tuple[int, str, str]:
        process: subprocess.Popen[bytes]
        process, _, _ = self._launcher.cmd(command, *arguments, synchronous=False)
        try:
            output, errors = process.communicate()
        except KeyboardInterrupt as interrupt:
            # Let Terraform save its state. Ctrl-C has reached it already, and a second
            # signal would make it give up; one that was sent to this process alone has not.
            if signal.SIGTERM in interrupt.args:
                process.terminate()
            process.communicate()
            raise
        return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")


def _problems(json_lines: str, *, also: str | None = None) -> str:
    lines = [
        _describe(diagnostic)
        for diagnostic in _diagnostics(json_lines)
        if diagnostic["severity"] == "error" or diagnostic["summary"] == also
    ]
    return "\n".join(f"  {line}" for line in dict.fromkeys(lines))


def _diagnostics(json_lines: str) -> Iterator[dict[str, Any]]:
    for line in json_lines.splitlines():
        if line.startswith("{") and "diagnostic" in (message := json.loads(line)):
            yield message["diagnostic"]


def _describe(diagnostic: dict[str, Any]) -> str:
    detail = " ".join(diagnostic.get("detail", "").split("\n\n")[0].split())
    if diagnostic["summary"] == "Invalid value for variable":
        # The blueprint's own validation message, which already says where and what to do.
        return detail
    text = f"{diagnostic['summary']}: {detail}" if detail else str(diagnostic["summary"])
    if place := diagnostic.get("range"):
        return f"{Path(place['filename']).name}, line {place['start']['line']}: {text}"
    return text
