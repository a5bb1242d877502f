"""A Python caller reads about arguments, and the command line about its flags."""

import pytest

from batchyard import BatchyardError, InputError
from batchyard_jobs.montecarlo.settings import RunSettings


def test_the_same_error_names_an_argument_or_a_flag():
    with pytest.raises(InputError, match=r"^`paths=5` is out of range") as raised:
        RunSettings(paths=5)
    assert raised.value.report().startswith("Error: --paths 5 is out of range")


@pytest.mark.parametrize(
    ("hint", "shown"),
    [
        ("Add `allow_missing=True`.", "Add --allow-missing."),
        ("Give `proxies={A: B}` or `columns.date=`.", "Give --proxy A=B or --date-column."),
        ("Set `weights={}`, and run `team add`.", "Set `weights={}`, and run `team add`."),
    ],
)
def test_only_arguments_become_flags_and_a_jobs_output_stays_as_it_is(hint, shown):
    error = BatchyardError("It failed.\n  bad `seed=3`", hint=hint)
    assert error.report() == f"Error: It failed.\n  bad `seed=3`\nHint: {shown}"
