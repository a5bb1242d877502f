"""A team's stage 5 root in Python, as a CDK for Terraform stack around the `team` HCL module.

Nothing else depends on this: cdktf is archived, and needs Node.js.
"""

import importlib.util
import json
import os
import shutil
from pathlib import Path

from batchyard.blueprint.tree import link_tfvars
from batchyard.programs.catalogue import ALL_PROVIDERS
from batchyard_jobs.errors import InputError, MissingExtraError
from batchyard_jobs.store.atomic import write_atomically

if importlib.util.find_spec("cdktf") and not shutil.which(os.environ.get("JSII_NODE", "node")):
    raise InputError("cdktf needs Node.js on the PATH. `batchyard which node` fetches one.")

try:
    import cdktf
    from constructs import Construct
except ImportError as error:
    raise MissingExtraError("cdktf", extra="cdktf") from error

_TOKEN = "${ephemeral.google_client_config.caller.access_token}"
_OUTPUTS = ("image_url", "data_bucket_name", "results_bucket_name", "contracts")


class TeamRoot(cdktf.TerraformStack):
    """The same root as `batchyard team add` makes. Add your own constructs with it as their scope.

    `contract` is stage 4's contract, and `module` the call of the `team` module.
    """

    def __init__(
        self,
        scope: Construct,
        *,
        team: str,
        env: str,
        repository: str = "images",
        image: str = "batch",
        built_from: str = "montecarlo",
        data_bucket: str = "data",
        results_bucket: str = "results",
    ) -> None:
        super().__init__(scope, f"{team}-{env}")
        self.contract = cdktf.TerraformVariable(self, "contract", type="any")
        tag = cdktf.TerraformVariable(self, "image_tag", type="string")
        self.module = cdktf.TerraformHclModule(
            self,
            "team",
            source="../../../../modules/team",
            skip_asset_creation_from_local_modules=True,
            variables={
                "team": team,
                "env": env,
                "contract": self.contract.value,
                "image": {
                    "repository": repository,
                    "name": image,
                    "tag": tag.string_value,
                    "built_from": built_from,
                },
                "buckets": {"data": data_bucket, "results": results_bucket},
            },
        )
        for name in _OUTPUTS:
            cdktf.TerraformOutput(self, name, value=self.module.get(name))
        self._configure_providers()

    def write_to(self, root: Path) -> Path:
        """Writes main.tf.json, which takes the place of the root's .tf files."""
        configuration = self.to_terraform()
        # cdktf would keep the state in a file beside this program.
        configuration["terraform"]["backend"] = {"gcs": {}}
        path = root / "main.tf.json"
        write_atomically(path, json.dumps(configuration, indent=2) + "\n")
        link_tfvars(root)
        return path

    def _configure_providers(self) -> None:
        """As overrides, so that no package of generated provider classes is needed."""
        for provider in ALL_PROVIDERS:
            if (name := provider.address.split("/")[1]) in ("google", "kubernetes"):
                pin = {"source": provider.address, "version": provider.program.package.version}
                self.add_override(f"terraform.required_providers.{name}", pin)
        self.add_override("ephemeral.google_client_config.caller", {"//": "In no state or plan."})
        cluster = {"host": "${var.contract.cluster.endpoint}", "token": _TOKEN}
        self.add_override("provider.kubernetes", [cluster])
