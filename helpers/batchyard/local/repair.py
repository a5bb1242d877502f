"""Bringing Terraform's state in line with the cluster, after an apply was killed."""

import json
from pathlib import Path

from batchyard.kube.api import Api, Object, path_of
from batchyard.terraform.runner import Plan, Terraform
from batchyard_jobs.store.atomic import write_atomically

IMPORTS_FILE = "batchyard_imports.tf.json"
_RBAC = "rbac.authorization.k8s.io/v1"
# Their provider refuses to create what exists. The other applies its objects over what is there.
_KINDS = {
    "kubernetes_namespace_v1": ("v1", "namespaces"),
    "kubernetes_service_account_v1": ("v1", "serviceaccounts"),
    "kubernetes_config_map_v1": ("v1", "configmaps"),
    "kubernetes_network_policy_v1": ("networking.k8s.io/v1", "networkpolicies"),
    "kubernetes_role_binding_v1": (_RBAC, "rolebindings"),
    "kubernetes_cluster_role_v1": (_RBAC, "clusterroles"),
    "kubernetes_cluster_role_binding_v1": (_RBAC, "clusterrolebindings"),
}


def set_aside_if_torn(state: Path) -> None:
    """Terraform writes its state in place. All that it held is in the cluster too."""
    try:
        json.loads(state.read_bytes())
    except FileNotFoundError:
        pass
    except ValueError:
        state.replace(state.with_suffix(".torn"))


def adopting_leftovers(
    terraform: Terraform, plan: Plan, api: Api, root: Path, tfvars: Path
) -> Plan:
    """The plan, or a new one that takes over what was made and not recorded."""
    tainted = [it for it in plan.changes if it.get("action_reason") == "replace_because_tainted"]
    imports = [
        {"to": it["address"], "id": name} for it in plan.changes if (name := _found(it, api))
    ]
    if not (tainted or imports):
        return plan
    for change in tainted:
        terraform.run("untaint", change["address"])
    write_atomically(root / IMPORTS_FILE, json.dumps({"import": imports}))
    try:
        return terraform.plan(plan.file, tfvars=tfvars)
    finally:
        (root / IMPORTS_FILE).unlink()


def _found(change: Object, api: Api) -> str | None:
    """The id of an object that the plan would create, and that exists."""
    if change["type"] not in _KINDS or change["change"]["actions"] != ["create"]:
        return None
    [metadata] = change["change"]["after"]["metadata"]
    place = metadata.get("namespace") or "", metadata["name"]
    return (
        "/".join(filter(None, place))
        if api.find(path_of(*_KINDS[change["type"]], *place))
        else None
    )
