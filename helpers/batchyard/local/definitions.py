"""Installing a controller's objects, its custom kinds among them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from batchyard.kube.api import Api, Object, has_condition, path_of
from batchyard.kube.waiting import wait_until

# These serve only a controller that runs in a pod.
_LEFT_OUT = ("Deployment", "APIService", "ConfigMap", "Service")


def objects_for_a_process(manifests: Path) -> Iterator[Object]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    bodies = yaml.load_all(manifests.read_bytes(), loader)
    for body in bodies:
        if body and body["kind"] not in _LEFT_OUT:
            _drop_template_help(body.get("spec", {}).get("versions"), in_template=False)
            yield body


def _drop_template_help(schema: object, *, in_template: bool) -> None:
    """`kubectl explain pod` has the same text. It is most of a definition, which the API server
    decodes many times at each start."""
    if isinstance(schema, list):
        for inner in schema:
            _drop_template_help(inner, in_template=in_template)
    elif isinstance(schema, dict):
        if in_template and isinstance(schema.get("description"), str):
            del schema["description"]
        for key, inner in schema.items():
            if key == "template" and not in_template:
                # The field's own description is the controller's, and stays.
                _drop_template_help(inner.get("properties"), in_template=True)
            else:
                _drop_template_help(inner, in_template=in_template)


def install(api: Api, objects: list[Object]) -> None:
    unserved = _unserved_kinds(api)
    for body in objects:
        if body["kind"] == "Namespace":
            api.apply(body)
        # An API server that was killed while it set a kind up goes on only when that changes.
        elif body["metadata"]["name"] in unserved:
            body["metadata"].setdefault("annotations", {})["batchyard/retried"] = str(time.time())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(api.apply, objects))
    # A controller exits if its kinds are not served when it starts, and its log then says so.
    wait_until(lambda: not _unserved_kinds(api), seconds=30, interval=0.3)


def _unserved_kinds(api: Api) -> set[str]:
    definitions = api.items(path_of("apiextensions.k8s.io/v1", "customresourcedefinitions"))
    return {it["metadata"]["name"] for it in definitions if not has_condition(it, "Established")}
