"""The Terraform tree: the user's own copy, or the one in the package."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from batchyard import InputError

_STAGE = Path("3-fleetscope")
_LOCAL_ROOT = _STAGE / "envs" / "local"
_GENERATED = shutil.ignore_patterns(".terraform*", "*.tfstate*", "contract.auto.tfvars.json")


@dataclass(frozen=True)
class Blueprint:
    folder: Path

    @classmethod
    def packaged(cls) -> "Blueprint":
        package = Path(__file__).resolve().parent
        in_wheel = package / "_blueprint"
        return cls(in_wheel if in_wheel.is_dir() else package.parents[1])

    @classmethod
    def around(cls, folder: Path) -> "Blueprint | None":
        """The blueprint that `folder` is the top of, or lies in."""
        for candidate in (folder.resolve(), *folder.resolve().parents):
            if os.path.isdir(candidate / _LOCAL_ROOT):  # noqa: PTH112 (Path's raises on EACCES)
                return cls(candidate)
        return None

    @property
    def tfvars(self) -> Path:
        return self.folder / _STAGE / "terraform.tfvars"

    @property
    def local_root(self) -> Path:
        return self.folder / _LOCAL_ROOT

    @property
    def queue_export(self) -> Path:
        return self.folder / "manifests" / "kueue-resources.yaml"

    def kueue_configuration(self) -> dict[str, Any]:
        path = self.folder / _STAGE / "modules" / "kueue" / "configuration.yaml"
        try:
            configuration: dict[str, Any] = yaml.safe_load(path.read_bytes())
            list(configuration["integrations"]["frameworks"])
        except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not a Kueue configuration with integrations.frameworks: {error}",
                hint="Correct the file, or restore it from version control.",
            ) from error
        return configuration

    def copy_stage_to(self, folder: Path) -> "Blueprint":
        """A writable copy of stage 3, with no state in it. Replaces an earlier copy."""
        shutil.rmtree(folder / _STAGE, ignore_errors=True)
        shutil.copytree(
            self.folder / _STAGE, folder / _STAGE, ignore=_GENERATED, copy_function=shutil.copyfile
        )
        for directory, _, _ in os.walk(folder / _STAGE):
            Path(directory).chmod(0o755)
        copy = Blueprint(folder)
        link = copy.local_root / copy.tfvars.name
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(copy.tfvars, copy.local_root))
        return copy
