"""The CRDs on the local platform are the controllers' own, but for repeated descriptions."""

import json

import pytest
import yaml

from batchyard.local.definitions import objects_for_a_process
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import JOBSET_MANIFESTS, KUEUE_MANIFESTS


def definitions(bodies):
    return json.dumps([it for it in bodies if it and it["kind"] == "CustomResourceDefinition"])


def without_descriptions(text):
    def kept(pairs):
        return {k: v for k, v in pairs if not (k == "description" and isinstance(v, str))}

    return json.loads(text, object_pairs_hook=kept)


@pytest.mark.parametrize(
    ("program", "own_text"),
    [(KUEUE_MANIFESTS, "template is the Pod template"), (JOBSET_MANIFESTS, "ReplicatedJob")],
)
def test_only_the_descriptions_inside_templates_are_left_out(program, own_text):
    path = ProgramCache().ensure([program])[program]
    whole = definitions(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
    local = definitions(objects_for_a_process(path))
    assert without_descriptions(local) == without_descriptions(whole)
    pods_text = "List of containers belonging to the pod"
    assert (pods_text in whole, pods_text in local, own_text in local) == (True, False, True)
