"""A container's variables and command line, worked out as a kubelet does."""

import base64
import math
import re
from collections.abc import Mapping

from batchyard.kube.api import Api, Object, path_of
from batchyard.kube.pods import containers_of
from batchyard.kube.resources import quantity
from batchyard.local.layout import LOOPBACK
from batchyard_jobs.errors import BatchyardError

_REFERENCE = re.compile(r"\$(?:\$|\(([^)]*)\))")
_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


class MissingSourceError(BatchyardError):
    """A ConfigMap, Secret, key or claim is missing. It may yet appear, so the container waits."""


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(NAME)` becomes its value if it has one, and `$$` becomes `$`."""
    return _REFERENCE.sub(
        lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text
    )


def command_line(container: Object, variables: Mapping[str, str]) -> list[str]:
    return [expand(word, variables) for word in container["command"] + container.get("args", [])]


def declared_variables(api: Api, pod: Object, container: Object) -> dict[str, str]:
    variables: dict[str, str] = {}
    for source in container.get("envFrom", []):
        is_secret = "secretRef" in source
        data = _data(api, pod, source["secretRef" if is_secret else "configMapRef"], is_secret)
        variables |= {source.get("prefix", "") + key: value for key, value in data.items()}
    for variable in container.get("env", []):
        if "valueFrom" not in variable:
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
        elif (value := value_from(api, pod, container, variable["valueFrom"])) is not None:
            variables[variable["name"]] = value
    return variables


def value_from(api: Api, pod: Object, container: Object, source: Object) -> str | None:
    if "fieldRef" in source:
        return _field(pod, source["fieldRef"]["fieldPath"])
    if "resourceFieldRef" in source:
        return _resource(api, pod, container, source["resourceFieldRef"])
    is_secret = "secretKeyRef" in source
    reference = source["secretKeyRef" if is_secret else "configMapKeyRef"]
    value = _data(api, pod, reference, is_secret).get(reference["key"])
    if value is None and not reference.get("optional"):
        kind = "Secret" if is_secret else "ConfigMap"
        raise MissingSourceError(f"{kind} {reference['name']} has no key {reference['key']}")
    return value


def contents_of(api: Api, pod: Object, reference: Object, *, is_secret: bool) -> dict[str, bytes]:
    kind = "Secret" if is_secret else "ConfigMap"
    source = api.find(
        path_of("v1", f"{kind.lower()}s", pod["metadata"]["namespace"], reference["name"])
    )
    if source is None and not reference.get("optional"):
        raise MissingSourceError(f"{kind} {reference['name']} not found")
    encoded = (source or {}).get("data" if is_secret else "binaryData", {})
    plain = {} if is_secret else (source or {}).get("data", {})
    decoded = {key: base64.b64decode(value) for key, value in encoded.items()}
    return decoded | {key: value.encode() for key, value in plain.items()}


def _data(api: Api, pod: Object, reference: Object, is_secret: bool) -> dict[str, str]:
    contents = contents_of(api, pod, reference, is_secret=is_secret)
    return {key: value.decode(errors="surrogateescape") for key, value in contents.items()}


def _field(pod: Object, path: str) -> str:
    if subscript := _SUBSCRIPT.fullmatch(path):
        return str(pod["metadata"].get(subscript[1], {}).get(subscript[2], ""))
    section, name = path.split(".", 1)
    # The API server allows only the pod's and the host's addresses from `status`.
    return LOOPBACK if section == "status" else str(pod[section].get(name, ""))


def _resource(api: Api, pod: Object, container: Object, reference: Object) -> str:
    containers = containers_of(pod["spec"])
    named = reference.get("containerName") or container["name"]
    owner = next((other for other in containers if other["name"] == named), None)
    if owner is None:
        raise MissingSourceError(f"the pod has no container {named}")
    kind, resource = reference["resource"].split(".", 1)
    amount = owner.get("resources", {}).get(kind, {}).get(resource)
    if amount is None and kind == "limits":
        node = api.get(path_of("v1", "nodes", name=pod["spec"]["nodeName"]))
        amount = node["status"]["allocatable"].get(resource)
    divisor = quantity(reference.get("divisor", "1")) or 1
    return str(math.ceil(quantity(amount or "0") / divisor))
