"""A provider mirror of the fetched providers, so that `terraform init` needs no network."""

import json
import re
from pathlib import Path

from batchyard.programs.cache import Programs
from batchyard.programs.catalogue import ALL_PROVIDERS, PROVIDERS, TERRAFORM
from batchyard.terraform.runner import Terraform
from batchyard_jobs.store.atomic import write_atomically

TERRAFORM_PROGRAMS = (TERRAFORM, *(provider.program for provider in PROVIDERS))
CLOUD_PROGRAMS = (TERRAFORM, *(provider.program for provider in ALL_PROVIDERS))


def cli_configuration(folder: Path) -> Path:
    return folder / "cli.tfrc"


def mirrored_environment(programs: Programs, folder: Path) -> dict[str, str]:
    """Lay out the mirror in `folder`, and give the variables that make Terraform use it."""
    providers = [each for each in ALL_PROVIDERS if each.program in programs]
    configuration = cli_configuration(folder)
    addresses = json.dumps([provider.address for provider in providers])
    write_atomically(
        configuration,
        "provider_installation {\n"
        f"  filesystem_mirror {{\n    path = {json.dumps(str(folder / 'providers'))}\n"
        f"    include = {addresses}\n  }}\n"
        f"  direct {{\n    exclude = {addresses}\n  }}\n"
        "}\n",
    )
    environment = {"TF_CLI_CONFIG_FILE": str(configuration), "HOME": str(folder)}
    registry, platform = _registry_and_platform(programs[TERRAFORM], folder, environment)
    for provider in providers:
        name, version = provider.program.name, provider.program.package.version
        release = folder / "providers" / registry / provider.address / version / platform
        release.mkdir(parents=True, exist_ok=True)
        link = release / f"{name}_v{version}"
        link.unlink(missing_ok=True)
        link.symlink_to(programs[provider.program])
    return environment


def _registry_and_platform(
    program: Path, folder: Path, environment: dict[str, str]
) -> tuple[str, str]:
    """A mirror is laid out by both, and OpenTofu's default registry is not Terraform's."""
    (folder / "providers").mkdir(exist_ok=True)
    write_atomically(folder / "probe" / "main.tf", 'provider "probe" {}\n')
    terraform = Terraform(program, folder / "probe", environment=environment)
    registry = re.findall(r"provider\[([^/]+)/", terraform.run("providers"))[0]
    return registry, json.loads(terraform.run("version", "-json"))["platform"]
