"""The stand-in node, driven with bare pods in a namespace that is no team's."""

import json
import re

import psutil
import pytest

from support.commands import eventually, finish
from support.local_platform import container, gate

PRINT_VARIABLES = ["python", "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


def from_field(name, path):
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def kubectl(platform, *arguments):
    return platform.kubectl(*arguments, team=None)


def is_gone(pid):
    return not psutil.pid_exists(pid)


def test_arguments_arrive_as_words_with_references_expanded(platform):
    arguments = ["two words", "$(WHO)", "$$(WHO)", "$(UNSET)", "; echo no", "", "é"]
    pod = platform.pod(
        container(
            "", command=["printf", "[%s]"], args=arguments, env=[{"name": "WHO", "value": "me"}]
        )
    )
    assert pod.ended()["phase"] == "Succeeded"
    assert pod.log() == "[two words][me][$(WHO)][$(UNSET)][; echo no][][é]"


def test_variables_come_from_every_source_and_not_from_the_user(platform):
    kubectl(
        platform, "create", "configmap", "maps", "--from-literal=A=1", "--from-literal=B=2"
    ).ok()
    kubectl(platform, "create", "secret", "generic", "keys", "--from-literal=TOKEN=s3cret").ok()
    memory = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}
    absent = {"configMapKeyRef": {"name": "maps", "key": "Z", "optional": True}}
    pod = platform.pod(
        container(
            "",
            command=PRINT_VARIABLES,
            resources={"limits": {"memory": "64Mi"}},
            envFrom=[
                {"configMapRef": {"name": "maps"}},
                {"prefix": "X_", "secretRef": {"name": "keys"}},
            ],
            env=[
                {"name": "B", "value": "$(A) wins"},
                {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "TOKEN"}}},
                {"name": "MEMORY", "valueFrom": memory},
                {"name": "ABSENT", "valueFrom": absent},
                from_field("POD", "metadata.name"),
                from_field("NODE", "spec.nodeName"),
                from_field("COLOUR", "metadata.labels['colour']"),
            ],
        )
    )
    pod.ended()
    variables = json.loads(pod.log())
    declared = {
        "A": "1",
        "B": "1 wins",
        "X_TOKEN": "s3cret",
        "KEY": "s3cret",
        "MEMORY": "64",
        "POD": pod.name,
        "NODE": "local-on-demand",
        "COLOUR": "red",
    }
    assert declared.items() <= variables.items()
    # The shell and Python add the last two themselves.
    assert set(variables) - set(declared) <= {
        "PATH",
        "HOME",
        "TMPDIR",
        "HOSTNAME",
        "PWD",
        "LC_CTYPE",
    }
    assert variables["HOME"].startswith(str(platform.layout.pods))


def test_a_container_waits_for_its_config_map(platform):
    pod = platform.pod(container("echo $LATE", envFrom=[{"configMapRef": {"name": "late"}}]))
    eventually(
        lambda: (
            "late not found" in pod.container_status["state"].get("waiting", {}).get("message", "")
        ),
        "the pod says what it lacks",
    )
    kubectl(platform, "create", "configmap", "late", "--from-literal=LATE=here").ok()
    assert pod.ended()["phase"] == "Succeeded"
    assert pod.log() == "here\n"


def test_init_containers_run_first_and_in_order(platform, tmp_path):
    notes = tmp_path / "notes"
    pod = platform.pod(
        container(f"cat {notes}"),
        initContainers=[
            container(f"sleep 0.5; echo one >> {notes}; echo from first", "first"),
            container(f"echo two >> {notes}", "second"),
        ],
    )
    assert pod.ended()["phase"] == "Succeeded"
    assert pod.log("-c", "main") == "one\ntwo\n"
    assert pod.log("-c", "first") == "from first\n"


def test_a_failed_init_container_fails_the_pod(platform, tmp_path):
    pod = platform.pod(
        container(f"touch {tmp_path}/ran"), initContainers=[container("exit 3", "init")]
    )
    status = pod.ended()
    assert status["phase"] == "Failed"
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    assert not (tmp_path / "ran").exists()


def test_each_container_has_its_own_exit_code(platform):
    pod = platform.pod(
        container("true", "a"), container("exit 7", "b"), container("kill -9 $$$$", "c")
    )
    status = pod.ended()
    assert status["phase"] == "Failed"
    assert [c["state"]["terminated"]["exitCode"] for c in status["containerStatuses"]] == [
        0,
        7,
        137,
    ]


def test_on_failure_restarts_the_container_and_keeps_the_previous_log(platform, tmp_path):
    script = f"if mkdir {tmp_path}/tried 2>/dev/null; then echo first; exit 1; fi; echo second"
    pod = platform.pod(container(script), restartPolicy="OnFailure")
    assert pod.ended()["phase"] == "Succeeded"
    assert pod.container_status["restartCount"] == 1
    assert (pod.log("--previous"), pod.log()) == ("first\n", "second\n")


def test_always_restarts_after_success_and_backs_off(platform):
    pod = platform.pod(container("true"), restartPolicy="Always")
    eventually(
        lambda: "10s" in pod.container_status["state"].get("waiting", {}).get("message", ""),
        "the container backs off",
    )
    assert pod.body["status"]["phase"] == "Running"
    kubectl(platform, "delete", "pod", pod.name).ok()


def test_deletion_sends_sigterm_and_lets_the_pod_finish(platform, tmp_path):
    script = f"trap 'sleep 1; touch {tmp_path}/saved; exit' TERM; echo ready; {gate('/never')}"
    pod = platform.pod(container(script), terminationGracePeriodSeconds=3600)
    pod.wait_for_output("ready")
    kubectl(platform, "delete", "pod", pod.name).ok()
    assert (tmp_path / "saved").exists()
    assert pod.body is None


def test_sigkill_follows_the_grace_period_and_reaches_escaped_children(platform, tmp_path):
    trap = f"trap 'touch {tmp_path}/asked' TERM"
    script = f"{trap}; setsid sleep 600 & echo $$$$ $! ready; {gate('/never')}"
    pod = platform.pod(container(script), terminationGracePeriodSeconds=2)
    pod.wait_for_output("ready")
    pids = [int(pid) for pid in pod.log().split()[:2]]
    assert not any(map(is_gone, pids))
    kubectl(platform, "delete", "pod", pod.name).ok()
    assert (tmp_path / "asked").exists()
    assert all(map(is_gone, pids))


def test_background_processes_end_with_their_container(platform):
    pod = platform.pod(container("setsid sleep 600 & echo $!"))
    assert pod.ended()["phase"] == "Succeeded"
    assert is_gone(int(pod.log()))


def test_a_pod_past_its_deadline_fails(platform):
    status = platform.pod(container("exec sleep 600"), activeDeadlineSeconds=1).ended()
    assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")


def test_following_a_log_shows_lines_before_the_pod_ends(platform, tmp_path):
    pod = platform.pod(container(f"echo early; {gate(tmp_path / 'go')}; echo late >&2; printf end"))
    pod.wait_for_output("early")
    follower = platform.start_kubectl("logs", "-f", pod.name, team=None)
    assert follower.stdout.readline() == "early\n"
    (tmp_path / "go").touch()
    assert finish(follower).ok().out == "late\nend"


def test_log_options(platform):
    pod = platform.pod(container("seq 50000"))
    pod.ended()
    assert pod.log() == "".join(f"{n}\n" for n in range(1, 50001))
    assert pod.log("--tail=2") == "49999\n50000\n"
    assert pod.log("--limit-bytes=5") == "1\n2\n3"
    assert re.fullmatch(r"\d{4}-\S+Z 50000\n", pod.log("--tail=1", "--timestamps"))
    assert pod.log("--since-time=2200-01-01T00:00:00Z") == ""


@pytest.mark.parametrize(
    ("fields", "spec", "reason"),
    [
        ({"command": []}, {}, "the entrypoint of the image never-pulled"),
        (
            {"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
            {"volumes": [{"name": "data", "nfs": {"server": "none.test", "path": "/"}}]},
            "the volume data mounted at /data, of the kind nfs",
        ),
        ({"livenessProbe": {"grpc": {"port": 1}}}, {}, "a gRPC probe"),
    ],
)
def test_a_pod_that_needs_more_than_the_node_can_do_fails_with_the_reason(
    platform, fields, spec, reason
):
    status = platform.pod(container("true", **fields), **spec).ended()
    assert (status["phase"], status["reason"]) == ("Failed", "UnsupportedByStandInNode")
    assert reason in status["message"]


def test_a_program_that_only_the_image_has_is_named(platform):
    pod = platform.pod(container("", command=["only-in-the-image"]))
    assert pod.ended()["phase"] == "Failed"
    message = pod.container_status["state"]["terminated"]["message"]
    assert "'only-in-the-image' is not on the pod's PATH" in message


@pytest.fixture
def running(platform, tmp_path):
    """A pod that runs until the file `end` is in its working folder, which is `tmp_path`."""
    variables = [{"name": "WHO", "value": "me"}]
    script = f"echo ready; {gate('end')}"
    pod = platform.pod(container(script, workingDir=str(tmp_path), env=variables))
    pod.wait_for_output("ready")
    yield pod
    kubectl(platform, "delete", "pod", pod.name).ok()


def start_guest(platform, pod):
    """A `kubectl exec` that goes on, with the ids of its process and of an escaped child."""
    script = "setsid sleep 600 & echo $$ $!; exec sleep 600"
    client = platform.start_kubectl("exec", pod.name, "--", "sh", "-c", script, team=None)
    pids = [int(pid) for pid in client.stdout.readline().split()]
    assert [is_gone(pid) for pid in pids] == [False, False]
    return client, pids


def test_exec_runs_in_the_containers_environment_and_folder(platform, running, tmp_path):
    script = 'printf "[%s]" "$WHO" "$PWD" "$@"; seq 200000 >&2; exit 7'
    words = ["a&b=c", "", "é +"]
    outcome = kubectl(platform, "exec", running.name, "--", "sh", "-c", script, "sh", *words)
    assert (outcome.status, outcome.out) == (7, f"[me][{tmp_path}][a&b=c][][é +]")
    assert outcome.err.startswith("".join(f"{n}\n" for n in range(1, 200001)))
    assert running.log() == "ready\n"


def test_what_exec_cannot_do_is_refused_with_the_reason(platform, running):
    for arguments, reason in [
        (["exec", running.name, "--", "only-in-the-image"], "executable file not found"),
        (["attach", running.name], "no attach or port-forward"),
    ]:
        outcome = kubectl(platform, *arguments)
        assert outcome.status != 0
        assert reason in outcome.err


def test_exec_ends_with_its_client_and_with_its_container(platform, running, tmp_path):
    leaver, leavers_pids = start_guest(platform, running)
    stayer, stayers_pids = start_guest(platform, running)
    leaver.kill()
    finish(leaver)
    eventually(lambda: all(map(is_gone, leavers_pids)), "the command has gone with its client")
    assert not any(map(is_gone, stayers_pids))
    (tmp_path / "end").touch()
    assert running.ended()["phase"] == "Succeeded"
    assert all(map(is_gone, stayers_pids))
    assert finish(stayer).status == 137


def test_exec_passes_on_more_input_than_any_buffer_holds(platform, running):
    text = "".join(f"{n}\n" for n in range(400_000))
    echo = platform.kubectl("exec", "-i", running.name, "--", "cat", team=None, stdin=text)
    assert echo.ok().out == text
