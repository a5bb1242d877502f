"""Planning the roots as if nothing existed yet, with no credentials and no network."""

import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

from batchyard.blueprint.tree import APPFACTORY, Blueprint
from batchyard.cloud.changes import Summary
from batchyard.cloud.plan_cache import PlanCache
from batchyard.cloud.roots import FIRST_ROOT, Contract, Root, Selection, is_factory, with_upstream
from batchyard.cloud.workspace import Workspace, workspace_for
from batchyard.reporting.progress import SILENT, Progress
from batchyard.terraform.diagnostics import ConfigurationError
from batchyard.terraform.runner import Plan
from batchyard_jobs.errors import BatchyardError, InputError

# Each plan starts providers of its own, so memory sets the limit on a large machine.
_MOST_AT_ONCE = 4


def plan_offline(
    blueprint: Blueprint, selection: Selection, *, progress: Progress = SILENT
) -> tuple[list[Summary], list[str]]:
    """The chosen roots' plans, and a sentence for each example value that the tfvars still have."""
    with workspace_for(blueprint, progress) as workspace, progress.step("Planning offline"):
        plans = OfflinePlans(workspace, progress, afresh=selection.includes)
        roots = plans.roots(selection)
        chosen = selection.among(roots, with_shared=True)
        plans.plan(chosen, among=roots)
    return [Summary(root, plans[root]) for root in chosen], plans.examples()


def contracts_of(plan: Plan) -> dict[str, Contract]:
    """What the root will publish, with stand-ins for the numbers of new projects and folders."""
    return dict(plan.output_with("contracts", _stand_in_number))


def _stand_in_number(place: str) -> str:
    return f"9{int(hashlib.sha256(place.encode()).hexdigest(), 16) % 10**11:011d}"


class OfflinePlans:
    """Plans each root once, and passes the planned contracts on.

    A root that is as it was takes its plan from `cache`, unless `afresh` holds for it.
    """

    def __init__(
        self,
        workspace: Workspace,
        progress: Progress,
        *,
        cache: PlanCache | None = None,
        afresh: Callable[[Root], bool] = lambda _: False,
    ) -> None:
        self._workspace = workspace
        self._cache = cache or PlanCache(workspace.source)
        self._afresh = afresh
        self._progress = progress
        self._plans: dict[str, Plan] = {}
        self._contracts: dict[str, Contract] = {}

    def __getitem__(self, root: Root) -> Plan:
        return self._plans[root.path]

    def __contains__(self, root: Root) -> bool:
        return root.path in self._plans

    def roots(self, selection: Selection | None = None) -> list[Root]:
        """In the order of applying. Stage 5's are left out if `selection` does without them."""
        self._plan_all([FIRST_ROOT])
        roots = list(map(Root.listed_as, self[FIRST_ROOT].output("roots")))
        if selection and not selection.needs_team_roots:
            return roots
        [factory] = filter(is_factory, roots)
        self._plan_all([factory])
        team_roots = list(map(Root.listed_as, self[factory].output("roots")))
        return [_with_team_contracts(root, team_roots) for root in roots] + team_roots

    def plan(self, wanted: Iterable[Root], *, among: list[Root]) -> None:
        self._plan_all(with_upstream(wanted, among))

    def check(self, wanted: Iterable[Root], *, among: list[Root]) -> None:
        """Like `plan`, but passes over a root to which a user has added what needs the network."""
        self._plan_all(with_upstream(wanted, among), lenient=True)

    def examples(self) -> list[str]:
        """A sentence for each example value in the stages that have been planned."""
        sentences = [
            f"{path.partition('/')[0]}/terraform.tfvars: {sentence}"
            for path, plan in sorted(self._plans.items())
            if "examples" in plan.document["planned_values"]["outputs"]
            for sentence in plan.output("examples")
        ]
        return list(dict.fromkeys(sentences))

    def _plan_all(self, roots: list[Root], *, lenient: bool = False) -> None:
        """Each as soon as its contracts are known. Reports all the problems that it reaches."""
        waiting = [root for root in roots if root.path not in self._plans]
        running: dict[Future[Plan], Root] = {}
        problems: dict[str, list[str]] = {}
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE))
        try:
            while True:
                for root in [each for each in waiting if {*each.reads} <= self._contracts.keys()]:
                    waiting.remove(root)
                    contract = root.contract_from(self._contracts)
                    running[pool.submit(self._plan, root, contract)] = root
                if not running:
                    break
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    root = running.pop(done)
                    try:
                        self._record(root, done.result())
                    except ConfigurationError as error:
                        problems[root.path] = [f"{root.stage}: {each}" for each in error.problems]
                    except BatchyardError as error:
                        if not lenient or isinstance(error, InputError):
                            raise
                        self._progress.note(f"{root.path} needs the network, so it is not checked.")
        finally:
            pool.shutdown(cancel_futures=True)
        if problems or (waiting and not lenient):
            unreached = [f"{root.path}: no root publishes its contract." for root in waiting]
            found = [problem for path in sorted(problems) for problem in problems[path]]
            raise ConfigurationError(found or unreached)

    def _plan(self, root: Root, contract: Contract | None) -> Plan:
        fingerprint = self._workspace.fingerprint(root, contract)
        if not self._afresh(root) and (kept := self._cache.find(root, fingerprint)):
            return kept
        terraform = self._workspace.offline(root, contract)
        plan = terraform.plan(self._workspace.folder_of(root) / "offline.tfplan")
        self._cache.keep(root, fingerprint, plan)
        return plan

    def _record(self, root: Root, plan: Plan) -> None:
        self._plans[root.path] = plan
        self._contracts |= contracts_of(plan)
        self._progress.detail(f"{len(self._plans)} planned, last {root.path}")


def _with_team_contracts(root: Root, team_roots: list[Root]) -> Root:
    """Stage 1 lists stage 4's roots, and cannot know the teams that they publish to."""
    if root.stage != APPFACTORY:
        return root
    urls = [url for team_root in team_roots if team_root.env == root.env for url in team_root.reads]
    return replace(root, publishes=(*root.publishes, *urls))
