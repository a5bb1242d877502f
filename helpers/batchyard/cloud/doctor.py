"""What is missing for a deployment, and how to get it."""

import json
import os
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request

from batchyard.access import Access
from batchyard.blueprint.tree import FLEETSCOPE, Blueprint
from batchyard.cloud.offline import OfflinePlans
from batchyard.cloud.remote import published_for
from batchyard.cloud.rights import Google
from batchyard.cloud.roots import FIRST_ROOT, SHARED, Root, Selection
from batchyard.cloud.workspace import workspace_for
from batchyard.local.components import Daemons
from batchyard.local.layout import Layout
from batchyard.reporting.findings import Finding, failed, passed, skipped
from batchyard.reporting.progress import SILENT, Progress
from batchyard.teams.queue_status import why_inactive
from batchyard.terraform.diagnostics import ConfigurationError
from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.store.credentials import google_credentials, sign_in_hint


def examine(
    blueprint: Blueprint | None, access: Access, *, progress: Progress = SILENT
) -> Iterator[Finding]:
    """Checks the cluster that `access` names, the local platform if it is up, and the cloud's."""
    credentials = yield from _credentials()
    roots, needs = yield from _settings(blueprint, access.env, progress)
    if credentials is None or needs is None:
        for check in ("permissions", "billing"):
            yield skipped(check, "This needs credentials, and settings that pass.")
        roots = []
    else:
        google = Google(credentials)
        yield from google.permission_findings(needs)
        yield from google.billing_findings(needs)

    clusters = [
        root for root in roots if root.stage == FLEETSCOPE and access.env in (None, root.env)
    ]
    for root in clusters:
        yield from _cloud_cluster(root, credentials)
    if access.kubeconfig or os.environ.get("KUBECONFIG") or not Daemons(Layout()).are_all_down:
        yield from _cluster(access, "Apply stage 3 again, and read Kueue's log.")
    elif not clusters:
        yield skipped("cluster", "There is none to check. Name one with --kubeconfig.")


def _credentials() -> Generator[Finding, None, Any]:
    try:
        credentials = google_credentials()
        if not credentials.valid:
            credentials.refresh(Request())
    except BatchyardError as error:
        yield failed("credentials", error.message, error.hint)
    except GoogleAuthError as error:
        yield failed("credentials", f"They give no token: {error}", sign_in_hint())
    else:
        yield passed("credentials", "There is a token for Google.")
        return credentials
    return None


def _settings(
    blueprint: Blueprint | None, env: str | None, progress: Progress
) -> Generator[Finding, None, tuple[list[Root], dict[str, Any] | None]]:
    """Gives the roots, and what the first needs, if every setting passes."""
    if blueprint is None:
        fix = "Run this in the blueprint's folder. `batchyard init DIR` makes one."
        yield failed("settings", "There is no blueprint here.", fix)
        return [], None
    problems: list[str] = []
    with workspace_for(blueprint, progress) as workspace, progress.step("Checking every setting"):
        plans = OfflinePlans(workspace, progress)
        try:
            roots = plans.roots()
            # The environments share their tfvars, so one shows the mistakes of all.
            one = env or next(root.env for root in roots if root.env != SHARED)
            plans.check(Selection(env=one).among(roots, with_shared=True), among=roots)
        except ConfigurationError as error:
            problems = error.problems
        except BatchyardError as error:
            problems = [f"{error.message} {error.hint}"]
        examples = plans.examples()
    for problem in problems:
        yield failed("settings", problem, "Correct it, and run `batchyard plan --offline`.")
    if not problems:
        yield passed("settings", "Every stage plans.")
    for example in examples:
        problem, _, fix = example.rpartition(". ")
        yield failed("placeholders", f"{problem}.", fix)
    if problems or examples:
        return [], None
    yield passed("placeholders", "None is left.")
    return roots, plans[FIRST_ROOT].output("needs")


def _cloud_cluster(root: Root, credentials: Any) -> Iterator[Finding]:
    try:
        contract = root.contract_from(contracts) if (contracts := published_for(root)) else None
    except BatchyardError as error:
        yield failed("cluster", error.message, error.hint)
        return
    if contract is None:
        yield skipped("cluster", f"{root.env} has none yet: `batchyard apply --env {root.env}`.")
        return
    kubeconfig = {
        "clusters": [{"name": "gke", "cluster": {"server": contract["cluster"]["endpoint"]}}],
        "users": [{"name": "gke", "user": {"token": credentials.token}}],
        "contexts": [{"name": "gke", "context": {"cluster": "gke", "user": "gke"}}],
        "current-context": "gke",
    }
    with tempfile.TemporaryDirectory() as private:
        Path(private, "kubeconfig").write_text(json.dumps(kubeconfig))
        access = Access(kubeconfig=str(Path(private, "kubeconfig")), env=root.env)
        yield from _cluster(access, f"Run `batchyard apply 3 --env {root.env}`.")


def _cluster(access: Access, fix: str) -> Iterator[Finding]:
    try:
        teams = access.teams()
    except BatchyardError as error:
        yield failed("cluster", error.message, error.hint)
        return
    for team in teams:
        subject = f"The queue of {team.name} at {team.api.server}"
        if (cause := why_inactive(team.cluster_queue)) is None:
            yield passed("cluster", f"{subject} is active.")
        else:
            yield failed("cluster", f"{subject} is not active: {cause}", fix)
