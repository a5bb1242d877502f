"""A blueprint of three roots that holds only buckets, so that the emulator can serve all of it.

The roots have the outputs of the real ones, and publish through the real module.
"""

import json
import shutil

from support import REPOSITORY

FIRST, FACTORY = "1-bootstrap/envs/shared", "4-appfactory/envs/shared"
TEAM = "5-appinfra/hpc/quants/envs/development"
CONTRACTS = {path: f"gs://small-contracts/{path[0]}.json" for path in (FIRST, FACTORY, TEAM)}

_ROOT = """
terraform {
  backend "gcs" {}
}
provider "google" {}

variable "contract" { default = null }
variable "delete_data" { default = false }
variable "more_buckets" { default = [] }

locals {
  delete_data = try(var.contract.delete_data, var.delete_data)
  buckets     = merge(jsondecode(file("buckets.json")), local.more)
  more        = { for name in var.more_buckets : name => true }
}

resource "terraform_data" "foundation" {}
resource "terraform_data" "ornament" {}

resource "google_storage_bucket" "this" {
  for_each        = local.buckets
  project         = "small"
  name            = each.key
  location        = "US-CENTRAL1"
  force_destroy   = true
  deletion_policy = each.value && !local.delete_data ? "PREVENT" : "DELETE"
  depends_on      = [terraform_data.foundation]
}

module "publish" {
  source     = "./publish"
  contracts  = { (file("publish_to")) = { delete_data = local.delete_data } }
  depends_on = [google_storage_bucket.this]
}

output "contracts" { value = module.publish.contracts }
output "roots" { value = jsondecode(file("roots.json")) }
output "buckets" { value = keys(google_storage_bucket.this) }
"""


def state_bucket(path):
    return f"small-state-{path[0]}"


def _listed(path, *, reads=None):
    stage, _, folder = path.partition("/")
    return {
        "stage": stage,
        "folder": folder,
        "env": folder.rpartition("/")[2],
        "branch": "development",
        "team": "quants" if path == TEAM else None,
        "state_bucket": state_bucket(path),
        "reads": [CONTRACTS[reads]] if reads else [],
        "publishes": [CONTRACTS[path]],
    }


def write_small_blueprint(folder):
    (folder / "3-fleetscope/envs/local").mkdir(parents=True)
    # Each root's buckets, with whether they hold data, and the roots that it lists.
    parts = {
        FIRST: (
            {state_bucket(FIRST): True, state_bucket(FACTORY): True, "small-contracts": False},
            [_listed(FIRST), _listed(FACTORY, reads=FIRST)],
        ),
        FACTORY: ({state_bucket(TEAM): True}, [_listed(TEAM, reads=FACTORY)]),
        TEAM: ({"small-prices": True}, []),
    }
    for path, (buckets, roots) in parts.items():
        root = folder / path
        shutil.copytree(REPOSITORY / "1-bootstrap/modules/publish", root / "publish")
        (root / "main.tf").write_text(_ROOT)
        (root / "buckets.json").write_text(json.dumps(buckets))
        (root / "roots.json").write_text(json.dumps(roots))
        (root / "publish_to").write_text(CONTRACTS[path])
