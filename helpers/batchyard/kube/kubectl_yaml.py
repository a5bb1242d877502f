"""YAML that means the same to batchyard as to kubectl."""

import re
from typing import Any

import yaml

from batchyard.files.yaml_limits import SafeLoader, require_bounded_yaml
from batchyard.kube.api import Object
from batchyard_jobs.nesting import Tally


class _Loader(SafeLoader):  # type: ignore[misc, valid-type]
    """As kubectl reads YAML: a date and 12:30 stay text, and no key may be repeated."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # Two Jobs with no --- between them would otherwise be read as the second alone.
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if (text := key.value) in seen and text != "<<":
                problem = f"the key {text} is repeated"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(text)
        return super().construct_mapping(node, deep)

    def construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in node.value:
            return node.value
        is_whole = node.tag.endswith("int")
        return (self.construct_yaml_int if is_whole else self.construct_yaml_float)(node)


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML would leave y and 1e3 bare, and kubectl reads those as true and 1000.
        is_doubtful = re.fullmatch(r"[yYnN]|[-+.0-9].*", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_doubtful else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(manifests: list[Object]) -> str:
    return yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False)


def from_yaml(content: bytes, source: str, tally: Tally) -> list[Any]:
    """Its documents. Raises YAMLError, or for a wrong tag ValueError or LookupError."""
    require_bounded_yaml(content, source, tally)
    return list(yaml.load_all(content, _Loader))
