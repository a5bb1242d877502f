"""Volumes, sidecars and probes on the stand-in node."""

import json

from batchyard.local.ports import free_port
from support.commands import eventually
from support.local_platform import SMALL, container, gate, job_body


def at(path, name, **more):
    return {"name": name, "mountPath": path, **more}


def test_each_kind_of_volume_is_at_its_mount_path(platform):
    for body in (
        {"kind": "ConfigMap", "data": {"run": "#!/bin/sh\necho ran", "a": "A"}},
        {"kind": "Secret", "stringData": {"key": "K"}},
    ):
        platform.apply({"apiVersion": "v1", "metadata": {"name": "files"}, **body}, team=None)
    sources = [
        {"secret": {"name": "files", "items": [{"key": "key", "path": "deep/key"}]}},
        {
            "downwardAPI": {
                "items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]
            }
        },
        {"serviceAccountToken": {"path": "token"}},
    ]
    volumes = [
        {"name": "shared", "emptyDir": {}},
        {"name": "settings", "configMap": {"name": "files", "defaultMode": 0o755}},
        {"name": "keys", "secret": {"secretName": "files"}},
        {"name": "all", "projected": {"sources": sources}},
    ]
    mounts = [
        at("/tmp", "shared"),
        at("/etc/my app", "settings"),
        at("/usr/local/bin/tool", "settings", subPath="run"),
        at("/var/run/keys", "keys"),
        at("/etc/my app/all", "all"),
    ]
    script = """pwd; tool; cd "/etc/my app"
        cat /tmp/note a /var/run/keys/key all/deep/key all/labels
        echo; test -s all/token && ! touch a 2>/dev/null && python -c 'print("python")'"""
    pod = platform.pod(
        container(script, volumeMounts=mounts, workingDir="/no/such/folder"),
        initContainers=[
            container("echo hi > /shared/note", "init", volumeMounts=[at("/shared", "shared")])
        ],
        volumes=volumes,
    )
    phase = pod.ended()["phase"]
    assert (phase, pod.log()) == (
        "Succeeded",
        '/no/such/folder\nran\nhi\nAKKcolour="red"\npython\n',
    )


def test_a_claim_keeps_its_files_from_job_to_job_until_it_is_deleted(idle):
    wanted = {"accessModes": ["ReadWriteOnce"], "storageClassName": "standard-rwo"}
    wanted["resources"] = {"requests": {"storage": "1Gi"}}
    idle.apply(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "disk"},
            "spec": wanted,
        }
    )
    main = container(
        "echo x >> /data/f; cat /data/f", resources=SMALL, volumeMounts=[at("/data", "d")]
    )
    volumes = [{"name": "d", "persistentVolumeClaim": {"claimName": "disk"}}]
    for count in (1, 2):
        [job] = idle.client().submit_manifests(
            [job_body(f"j{count}", containers=[main], volumes=volumes)]
        )
        job.wait()
        assert list(job.logs()) == ["x"] * count
    idle.remove_jobs()
    idle.kubectl("delete", "pvc/disk").ok()
    eventually(lambda: not list(idle.layout.private.glob("volumes/*")), "its folder is gone")


def test_a_sidecar_is_ready_first_and_is_stopped_last(platform, tmp_path):
    port = free_port(preferred=None)
    (tmp_path / "page").write_text("served")
    sidecar = container(
        f"sleep 1; exec python -m http.server --bind 127.0.0.1 --directory {tmp_path} {port}",
        "server",
        restartPolicy="Always",
        ports=[{"name": "web", "containerPort": port}],
        startupProbe={
            "httpGet": {"path": "/page", "port": "web"},
            "periodSeconds": 1,
            "failureThreshold": 90,
        },
    )
    fetch = f"import urllib.request as it; print(it.urlopen('http://127.0.0.1:{port}/page').read())"
    pod = platform.pod(container("", command=["python", "-c", fetch]), initContainers=[sidecar])
    status = pod.ended()
    assert (status["phase"], pod.log("-c", "main")) == ("Succeeded", "b'served'\n")
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 143


def test_probes_decide_readiness_and_stop_a_container_that_hangs(platform, tmp_path):
    def probe(*test):
        return {
            "exec": {"command": ["test", *map(str, test)]},
            "periodSeconds": 1,
            "timeoutSeconds": 30,
            "failureThreshold": 1,
        }

    probes = {
        "readinessProbe": probe("-e", tmp_path / "ready"),
        "livenessProbe": probe("!", "-e", tmp_path / "hung"),
    }
    pod = platform.pod(container(f"echo up; {gate('/never')}", **probes))
    eventually(lambda: pod.container_status.get("started"), "it has started")
    assert not pod.container_status["ready"]
    (tmp_path / "ready").touch()
    eventually(lambda: pod.container_status["ready"], "it is ready")
    (tmp_path / "hung").touch()
    assert pod.ended()["phase"] == "Failed"
    assert "failed its livenessProbe" in json.dumps(pod.container_status)
