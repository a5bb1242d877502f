"""Reading manifests and settings.toml, and writing manifests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from batchyard import InputError
from batchyard.jobs.submitting.manifest_files import read_manifests
from batchyard.jobs.submitting.settings_file import read_settings
from batchyard.kube.kubectl_yaml import as_yaml

JOB = "kind: Job\nmetadata: {name: a}\nspec: {template: {spec: {}}}\n"
IMAGE = '[default]\ncontainer.image_uri = "python"\n'


def read(tmp_path, content, reader=read_manifests):
    file = tmp_path / "file"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return reader(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_keeps_its_text_as_kubectl_would(tmp_path, encoding):
    labels = "{day: 2026-01-02, time: 12:30, who: é, sign: =}"
    text = JOB.replace("name: a", f"labels: {labels}, annotations: ~").replace("\n", "\r\n")
    [(_, job)] = read(tmp_path, text.encode(encoding))
    assert job["metadata"] == {
        "labels": {"day": "2026-01-02", "time": "12:30", "who": "é", "sign": "="}
    }


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "There is no Job in"),
        ("# only a comment\n---\n", "There is no Job in"),
        (JOB + "\tbad: tab\n", "line 4: This is not YAML"),
        (b"kind: \xff", "This is not YAML"),
        ("just words", "not a Kubernetes object"),
        (JOB + "---\nkind: Pod", "document 2: This is a Pod"),
        (JOB.replace("{template: {spec: {}}}", "{}"), "spec.template must be a mapping"),
        (JOB.replace("name: a", "labels: [a]"), "metadata.labels must be a mapping"),
        (JOB.replace("name: a", "name: [a]"), "metadata.name must be text"),
        (JOB.replace("{}", "{tolerations: [a]}"), "must be a list of mappings"),
        (JOB + "x: !!binary aGk=", "takes only JSON"),
        (JOB + "x: !!python/name:os.system", "This is not YAML"),
        (
            JOB + "spec: {template: {spec: {}}}",
            "line 4: This is not YAML: the key spec is repeated",
        ),
        (JOB + JOB, "the key kind is repeated"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_place(tmp_path, content, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, content)


@given(st.lists(st.text() | st.sampled_from(["y", "1e3", "0o7", "~", "on", "<<", "1:2", "="])))
def test_words_survive_being_written_and_read(tmp_path, words):
    job = {"kind": "Job", "metadata": {}, "spec": {"template": {"spec": {"words": words}}}}
    assert read(tmp_path, as_yaml([job]))[0][1] == job


def test_settings_have_defaults_and_take_numbers_for_text(tmp_path):
    text = "\ufeff" + IMAGE + 'parallelism = "3"\nargs = [1, true]\nlimits.cpu = 0.5\n'
    spec = read(tmp_path, text, read_settings)["spec"]
    [container] = spec["template"]["spec"]["containers"]
    assert (spec["completions"], spec["parallelism"], spec["completionMode"]) == (3, 3, "Indexed")
    assert container["args"] == ["1", "true"]
    assert container["resources"]["requests"] == {"cpu": "0.5", "memory": "1Gi"}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "has nothing at its top"),
        ("completions = 3\n" + IMAGE, "has completions, default at its top"),
        ("[default]\n", "names no image"),
        (IMAGE + "completions = ${n}", "is not TOML.*line 3"),
        (IMAGE + "paralellism = 2", "unknown key 'paralellism'"),
        (IMAGE + "completions = -1", "completions is -1"),
        (IMAGE + "completions = true", "completions is True"),
        (IMAGE + 'command = "sh -c true"', "command is 'sh -c true'"),
        (IMAGE + 'node_selector.cloud.google = "x"', "node_selector is"),
        (IMAGE + 'volume.bucketName = "b"', "only one of bucketName and mount_path"),
    ],
)
def test_bad_settings_are_refused(tmp_path, content, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, content, read_settings)
