"""Runs a trigger's build file as Cloud Build would, with local programs for its images."""

import os
from string import Template

import yaml

from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import TERRAFORM
from batchyard.terraform.mirror import CLOUD_PROGRAMS, mirrored_environment
from support.commands import run


def terraform_environment(folder):
    """The pinned Terraform on PATH, with its providers."""
    programs = ProgramCache().ensure(CLOUD_PROGRAMS)
    path = f"{programs[TERRAFORM].parent}{os.pathsep}{os.environ['PATH']}"
    return mirrored_environment(programs, folder) | {"PATH": path}


def run_build(trigger, checkout, *, branch, env, **overrides):
    """Gives the outcome of the step that failed, or else of the last."""
    build = yaml.safe_load((checkout / trigger["filename"]).read_text())
    values = build.get("substitutions", {}) | trigger["substitutions"] | overrides
    # Cloud Build refuses a substitution that the file does not use.
    assert all(f"${{{name}}}" in str(build["steps"]) for name in values)
    values |= {"BRANCH_NAME": branch, "SHORT_SHA": "1a2b3c4"}

    def expand(text):
        return Template(text).substitute(values)

    for step in build["steps"]:
        if "terraform" in step["name"]:
            assert step["name"] == f"hashicorp/terraform:{TERRAFORM.package.version}"
        variables = dict(expand(entry).split("=", 1) for entry in step.get("env", []))
        folder = checkout / expand(step.get("dir", "."))
        words = map(expand, step["args"])
        outcome = run(step["entrypoint"], *words, env=env | variables, cwd=folder)
        if outcome.status:
            break
    return outcome
