"""`batchyard train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from batchyard.cli.common.following import queued_result
from batchyard.cli.common.options import (
    AsJson,
    Context,
    Env,
    Kubeconfig,
    Priority,
    QueueTeam,
    Spot,
    connected,
    refuse_given,
    require_team_for,
)
from batchyard.cli.common.output import Reporter, show, show_json
from batchyard_jobs.training.settings import DEFAULT_ACCELERATOR, TrainingSettings

_DEFAULTS = TrainingSettings()


def train(
    epochs: Annotated[
        int, typer.Option(help="The number of passes over the training data.")
    ] = _DEFAULTS.epochs,
    seed: Annotated[
        int, typer.Option(help="The random seed for the initial weights and the data order.")
    ] = _DEFAULTS.seed,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            readable=False,
            help="The training data: an .npz file like Keras's mnist.npz, or a folder or gs:// "
            "URL that holds such a file or MNIST's four IDX files. Default: sample data.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder or gs:// URL for the results. Default: $BATCHYARD_HOME/results.",
        ),
    ] = None,
    team: QueueTeam = None,
    accelerator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:N]",
            help=f"For a --team job. Use `none` for CPU. Default: {DEFAULT_ACCELERATOR}.",
        ),
    ] = None,
    spot: Spot = None,
    priority: Priority = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Train the MNIST model, in this process or in a team's queue."""
    from batchyard.files.folders import RESULTS, home_folder
    from batchyard.workloads.training import train_in_process
    from batchyard_jobs.store import Store

    settings = TrainingSettings(epochs=epochs, seed=seed)
    if team is None:
        require_team_for(accelerator=accelerator, spot=spot, priority=priority)
        require_team_for(kubeconfig=kubeconfig, context=context, env=env)
        results = Store(out or home_folder() / RESULTS)
        result = train_in_process(settings, results, digits_file=data, progress=Reporter())
    else:
        hint = "A queued run reads mnist/ in the team's store, and writes to that store."
        refuse_given("is for a run without --team", hint=hint, data=data, out=out)
        wanted = None if accelerator == "none" else accelerator or DEFAULT_ACCELERATOR
        queued = connected(team, kubeconfig, context, env).submit_training(
            epochs=epochs,
            seed=seed,
            accelerator=wanted,
            spot=bool(spot),
            priority=priority,
            progress=Reporter(),
        )
        result = queued_result(queued)
    if as_json:
        show_json(result)
    else:
        show_training(result)


def show_training(result: dict[str, Any]) -> None:
    from batchyard_jobs.devices import describe_devices

    show(
        f"Test accuracy: {result['test_accuracy']:.1%} on {result['test_examples']:,} digits "
        "that it did not train on"
    )
    show(f"Device: {describe_devices(result['gpus'], result['spoofed_devices'])}")
    show(f"Model: {result['model']}")
