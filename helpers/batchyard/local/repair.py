"""Bringing Terraform's state in line with the cluster, after an apply was killed."""

import json
from pathlib import Path

from batchyard.cluster.api import Api, path_of
from batchyard.terraform.runner import Plan, Terraform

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


def adopt_leftovers(terraform: Terraform, plan: Plan, api: Api, tfvars: Path) -> bool:
    """Records what was made and not recorded. Tells whether there was any, and `plan` is stale."""
    has_any = False
    for change in plan.changes:
        if change.get("action_reason") == "replace_because_tainted":
            terraform.run("untaint", change["address"])
            has_any = True
        elif change["type"] in _KINDS and change["change"]["actions"] == ["create"]:
            [metadata] = change["change"]["after"]["metadata"]
            place = metadata.get("namespace") or "", metadata["name"]
            if api.find(path_of(*_KINDS[change["type"]], *place)):
                name = "/".join(filter(None, place))
                terraform.run("import", f"-var-file={tfvars}", change["address"], name)
                has_any = True
    return has_any
