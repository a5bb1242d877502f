"""The one adapter around python-terraform."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import python_terraform

from batchyard.reporting.progress import SILENT, Progress
from batchyard.terraform.diagnostics import ConfigurationError, Diagnostics, hint_for
from batchyard.terraform.tfvars_limits import read_tfvars
from batchyard_jobs.errors import BatchyardError, InputError


@dataclass(frozen=True)
class Plan:
    file: Path
    # What `terraform show -json` prints.
    document: dict[str, Any]

    @property
    def changes(self) -> list[dict[str, Any]]:
        resources = self.document.get("resource_changes", [])
        # Data sources are listed too, and by OpenTofu ephemeral resources.
        managed = [each for each in resources if each["mode"] == "managed"]
        return [each for each in managed if each["change"]["actions"] != ["no-op"]]

    def output(self, name: str) -> Any:
        return _named(self.document["planned_values"].get("outputs", {}), name)["value"]

    def output_with(self, name: str, stand_in: Callable[[str], object]) -> Any:
        """The output, with `stand_in(place)` wherever a value is known only after apply."""
        change = _named(self.document.get("output_changes", {}), name)
        return _filled(change.get("after"), change["after_unknown"], name, stand_in)


def _named(outputs: dict[str, Any], name: str) -> Any:
    if name not in outputs:
        raise InputError(
            f"A root of the blueprint has no output {name!r}, which batchyard reads.",
            hint="Restore its outputs.tf, or use the release that the blueprint came with.",
        )
    return outputs[name]


def _filled(value: Any, unknown: Any, place: str, stand_in: Callable[[str], object]) -> Any:
    if unknown is True:
        return stand_in(place)
    if isinstance(unknown, dict):
        return value | {
            key: _filled(value.get(key), inner, f"{place}.{key}", stand_in)
            for key, inner in unknown.items()
        }
    if isinstance(unknown, list):
        return [
            _filled(item, inner, f"{place}.{index}", stand_in)
            for index, (item, inner) in enumerate(zip(value, unknown, strict=True))
        ]
    return value


class _Launcher(python_terraform.Terraform):  # type: ignore[misc]
    """python-terraform passes on all of the environment or none, so `env` sets Terraform's."""

    environment: Mapping[str, str]
    unset: list[str]

    def generate_cmd_string(self, cmd: str, *args: str, **options: object) -> list[str]:
        # The library would otherwise hand its own option to Terraform as a flag.
        options.pop("synchronous", None)
        assignments = [f"{name}={value}" for name, value in self.environment.items()]
        removals = [f"-u{name}" for name in self.unset]
        command = super().generate_cmd_string(cmd, *args, **options)
        return ["/usr/bin/env", *removals, *assignments, *command]

    def read_state_file(self, file_path: str | None = None) -> None:
        """State is Terraform's to read."""


class Terraform:
    """Runs in `root` with `environment` alone, so a user's KUBE_HOST or TF_VAR_* has no effect.

    With `inherit_except`, it gets this process's variables too, but for the ones named. They do
    not go through `environment`, which shows in the process list. `name` is the root in messages.
    """

    def __init__(
        self,
        program: Path,
        root: Path,
        *,
        environment: Mapping[str, str],
        inherit_except: Iterable[str] | None = None,
        name: str | None = None,
    ) -> None:
        self._folder = root
        self._root = name or root
        self._launcher = _Launcher(
            working_dir=str(root),
            terraform_bin_path=str(program),
            is_env_vars_included=inherit_except is not None,
        )
        self._launcher.unset = list(inherit_except or ())
        wants_logs = any(k.startswith("TF_LOG") and v != "off" for k, v in os.environ.items())
        self._launcher.environment = {
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            # A fifth less processor time than Go's default, for twice the memory.
            "GOGC": "400",
            # Providers would send thousands of trace lines, which Terraform parses and drops.
            **({} if wants_logs else {"TF_LOG_SDK": "off"}),
            **environment,
        }

    def init(self, *, state: Path | None = None) -> None:
        backend = [f"-backend-config=path={state}"] if state else []
        self._read_configuration("init", "-reconfigure", *backend)

    def plan(self, file: Path, *, tfvars: Path | None = None, options: Iterable[str] = ()) -> Plan:
        for path in filter(None, [tfvars, *self._folder.glob("*.tfvars")]):
            read_tfvars(path.resolve())
        variables = [f"-var-file={tfvars}"] if tfvars else []
        self._read_configuration("plan", *variables, *options, f"-out={file}")
        return self.read_plan(file)

    def read_plan(self, file: Path) -> Plan:
        return Plan(file, json.loads(self.run("show", "-json", str(file))))

    def apply(self, plan: Plan, *, progress: Progress = SILENT) -> None:
        def report(line: str) -> None:
            if line.startswith("{") and "hook" in (message := json.loads(line)):
                progress.detail(message["@message"])

        status, output, errors = self._call("apply", "-json", str(plan.file), on_line=report)
        if status:
            problems = Diagnostics(output).listing or errors.strip()
            raise BatchyardError(
                f"terraform apply failed in {self._root}:\n{problems}",
                hint=hint_for(
                    problems, "What was applied is in the state. Run the command again to resume."
                ),
            )

    def run(self, command: str, *arguments: str) -> str:
        status, output, errors = self._call(command, *arguments)
        if status:
            raise BatchyardError(
                f"terraform {command} failed in {self._root}:\n{(errors or output).strip()}",
                hint=hint_for(errors, "Correct what Terraform names, and try again."),
            )
        return output

    def _read_configuration(self, command: str, *arguments: str) -> None:
        status, output, errors = self._call(command, "-json", *arguments)
        diagnostics = Diagnostics(output)
        if diagnostics.are_about_files:
            raise ConfigurationError(diagnostics.problems)
        if status:
            problems = diagnostics.listing or errors.strip()
            raise BatchyardError(
                f"terraform {command} failed in {self._root}:\n{problems}",
                hint=hint_for(
                    problems,
                    "Correct what Terraform names, and try again. Nothing was applied there.",
                ),
            )

    def _call(
        self, command: str, *arguments: str, on_line: Callable[[str], None] | None = None
    ) -> tuple[int, str, str]:
        process: subprocess.Popen[bytes]
        process, _, _ = self._launcher.cmd(command, *arguments, synchronous=False)
        with process, ThreadPoolExecutor(2) as readers:
            output = readers.submit(_drain, process.stdout, on_line)
            errors = readers.submit(_drain, process.stderr, None)
            try:
                process.wait()
            except KeyboardInterrupt as interrupt:
                # Let Terraform save its state. Ctrl-C has reached it already, and a second
                # signal would make it give up; one that was sent to this process alone has not.
                if signal.SIGTERM in interrupt.args:
                    process.terminate()
                process.wait()
                raise
        return process.returncode, output.result(), errors.result()


def _drain(pipe: IO[bytes] | None, on_line: Callable[[str], None] | None) -> str:
    lines = []
    for raw in pipe or ():
        lines.append(line := raw.decode(errors="replace"))
        if on_line:
            # If this reader stopped, Terraform would block on a full pipe in mid-apply.
            with suppress(Exception):
                on_line(line)
    return "".join(lines)
