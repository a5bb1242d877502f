"""What Terraform writes for batchyard to read, after a user has changed it."""

from pathlib import Path

import pytest

from batchyard import InputError
from batchyard.teams.accelerator import ENTRY_ANNOTATION, entry_of
from batchyard.terraform.runner import Plan


@pytest.mark.parametrize("text", ["{t4", "[]", "{}", '{"format_version": 1, "name": "t4"}'])
def test_an_edited_entry_names_its_flavor_and_the_fix(text):
    with pytest.raises(InputError, match="of t4 is not an entry") as refusal:
        entry_of({"metadata": {"name": "t4", "annotations": {ENTRY_ANNOTATION: text}}})
    assert "Apply stage 3" in refusal.value.hint


def test_an_output_that_was_removed_is_named():
    plan = Plan(Path("plan"), {"planned_values": {}})
    with pytest.raises(InputError, match="has no output 'teams'"):
        plan.output("teams")
    with pytest.raises(InputError, match="has no output 'contracts'"):
        plan.output_with("contracts", str)
