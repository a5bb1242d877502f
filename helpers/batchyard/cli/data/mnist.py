"""`batchyard data mnist`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from batchyard.cli.common.destination import StoreTeam, destination
from batchyard.cli.common.options import AsJson, Context, Env, Kubeconfig
from batchyard.cli.common.output import Reporter, show, show_json


def mnist(
    source: Annotated[
        str | None,
        typer.Option(
            metavar="URL|PATH",
            help="Where to get the data: an .npz file, or a folder with the four IDX files. "
            "Default: Keras's copy.",
        ),
    ] = None,
    sha256: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEX",
            help="For data other than MNIST, the expected checksum of the .npz file, or of each "
            "uncompressed IDX file.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder or gs:// URL in which to save mnist/mnist.npz. Default: data.",
        ),
    ] = None,
    team: StoreTeam = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Overwrite an existing mnist.npz. The sample is overwritten without this.",
        ),
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Download the full MNIST for `train`, and verify its checksum."""
    from batchyard.datasets.mnist import KERAS_URL, stage_mnist

    store = destination(
        out, team, kubeconfig, context, env, default="data", of_team=lambda it: it.data_store
    )
    staged = stage_mnist(
        store,
        source=KERAS_URL if source is None else source,
        checksums=sha256 or (),
        replace=replace,
        progress=Reporter(),
    )
    if as_json:
        show_json(asdict(staged))
        return
    show(
        f"{'Stored' if staged.stored else 'Already there:'} {staged.train_examples:,} training and "
        f"{staged.test_examples:,} test digits, in {staged.location}."
    )
    option = f"--team {team}" if team else f"--data {staged.location}"
    show(f"To train on them: batchyard train {option}")
