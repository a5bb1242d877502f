"""A local platform of a test's own, with its own copy of the blueprint."""

import json
import os
import secrets
import shutil
import signal
from contextlib import contextmanager, suppress
from functools import cached_property

import psutil

from batchyard import BatchyardError, JobRequest, connect
from batchyard.blueprint.tree import Blueprint
from batchyard.kube.api import KUEUE_VERSION, Api, path_of
from batchyard.kube.waiting import wait_until
from batchyard.local.layout import Layout
from batchyard.local.processes import Daemon
from batchyard.local.state import State
from support import REPOSITORY
from support.commands import BATCHYARD, batchyard, eventually, finish, processes_in, run, start
from support.digits import digits_file

TEAM_A, TEAM_B = "hpc-team-a", "hpc-team-b"
SMALL = {"requests": {"cpu": "10m", "memory": "1Mi"}}


def namespace_of(team):
    return f"{team}-development"


def copy_of_blueprint(folder):
    blueprint = Blueprint(REPOSITORY).copy_stage_to(folder)
    for part in ("manifests", "6-appsource/manifests"):
        shutil.copytree(REPOSITORY / part, folder / part)
    return blueprint


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def add_quotas(blueprint, lines):
    """To those of team A."""
    opening = f"quotas = {{\n  {TEAM_A} = {{\n"
    replace_in(blueprint.tfvars, opening, f"{opening}{lines}\n")


def add_accelerators(blueprint, lines):
    replace_in(blueprint.tfvars, "accelerators = {\n", f"accelerators = {{\n{lines}\n")


class LocalPlatform:
    def __init__(self, folder):
        # A space and a quote, so that every test also checks the quoting of paths.
        self.layout = Layout(folder / "it's home")
        self.blueprint = copy_of_blueprint(folder / "my blueprint")
        self.environment = {"BATCHYARD_HOME": self.layout.home, "USERS_SECRET": "not for pods"}

    def start(self, *arguments, **options):
        return start(BATCHYARD, *arguments, **self._place(**options))

    def batchyard(self, *arguments, stdin=None, **options):
        return batchyard(*arguments, stdin=stdin, **self._place(**options))

    def _place(self, env=None, cwd=None):
        return {"env": self.environment | (env or {}), "cwd": cwd or self.blueprint.folder}

    def shell(self, script):
        prelude = f'set -eo pipefail; eval "$("{BATCHYARD}" local env)"\n'
        return run("bash", "-c", prelude + script, env=self.environment, cwd=self.blueprint.folder)

    def start_kubectl(self, *arguments, team=TEAM_A):
        """As a member of `team`, or with None as the administrator, in the namespace default."""
        kubeconfig = self.layout.team_kubeconfig(team) if team else self.layout.admin_kubeconfig
        return start(
            self.layout.user_programs / "kubectl", f"--kubeconfig={kubeconfig}", *arguments
        )

    def kubectl(self, *arguments, team=TEAM_A, stdin=None):
        return finish(self.start_kubectl(*arguments, team=team), stdin)

    def apply(self, body, *, team=TEAM_A):
        self.kubectl("apply", "-f", "-", team=team, stdin=json.dumps(body)).ok()

    def submit(self, script, *options, team=TEAM_A):
        """Gives the job's name."""
        return (
            self.batchyard("submit", "--team", team, *options, "--", "sh", "-c", script)
            .ok()
            .out.strip()
        )

    def client(self, team=TEAM_A):
        """The Python API, with the team's own credentials."""
        return connect(team, kubeconfig=self.layout.team_kubeconfig(team))

    def hold(self, team=TEAM_A, **request):
        """Submits a job that runs until it is stopped."""
        return self.client(team).submit(JobRequest(command=["sleep", "600"], **request))

    def stage_few_digits(self):
        """In place of the sample, so that a training takes no longer than TensorFlow's start."""
        [staged] = self.layout.stores.glob(f"{TEAM_A}/data/mnist/mnist.npz")
        staged.write_bytes(digits_file())

    def remove_jobs(self):
        kinds = "jobsets,cronjobs,jobs" if State.load(self.layout).has_job_sets else "cronjobs,jobs"
        self.kubectl("delete", kinds, "--all", "-A", "--wait=false", team=None).ok()
        workloads = path_of(KUEUE_VERSION, "workloads")
        pods = path_of("v1", "pods")
        eventually(
            lambda: (
                not (self.api.items(workloads) or self.api.items(pods, labelSelector="job-name"))
            ),
            "every job is gone",
        )

    def job(self, name):
        [job] = [
            job for job in self.batchyard("jobs", "--json").json["jobs"] if job["name"] == name
        ]
        return job

    def pid_of(self, component):
        return Daemon(component, self.layout).pid

    def kill(self, component):
        """kill -9. Returns once the supervisor has started it again."""
        eventually(lambda: self.pid_of(component), f"{component} runs")
        pid = self.pid_of(component)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: self.pid_of(component) not in (None, pid), f"{component} is back")

    def wait_until_it_takes_jobs(self):
        def is_accepted():
            with suppress(BatchyardError):
                return self.client().submit(JobRequest(command=["true"]), dry_run=True)
            return False

        eventually(is_accepted, "the API server and Kueue answer")

    @cached_property
    def api(self):
        return Api(str(self.layout.admin_kubeconfig))

    def pod(self, *containers, **spec):
        """Creates a bare pod, which only a namespace that is no team's allows."""
        name = f"pod-{secrets.token_hex(4)}"
        self.apply(
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": name, "labels": {"colour": "red"}},
                "spec": {"restartPolicy": "Never", "containers": containers, **spec},
            },
            team=None,
        )
        return Pod(self, name)

    def processes(self):
        """Found by their working folder, and not by what the platform says of itself."""
        return processes_in(self.layout.home)

    def processes_with(self, argument):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if argument in process.cmdline():
                    found.append(process)
        return found


class Pod:
    def __init__(self, platform, name):
        self._platform = platform
        self.name = name

    @property
    def body(self):
        return self._platform.api.find(path_of("v1", "pods", "default", self.name))

    @property
    def container_status(self):
        return self.body["status"].get("containerStatuses", [{"state": {}}])[0]

    def ended(self):
        """Its status, once it has ended."""
        eventually(lambda: self.body["status"]["phase"] in ("Succeeded", "Failed"), "the pod ends")
        return self.body["status"]

    def log(self, *options):
        return self._platform.kubectl("logs", self.name, *options, team=None).ok().out

    def wait_for_output(self, text):
        eventually(
            lambda: text in self._platform.kubectl("logs", self.name, team=None).out,
            f"it prints {text}",
        )


def container(script, name="main", **fields):
    return {"name": name, "image": "never-pulled", "command": ["sh", "-c", script], **fields}


def job_body(name, script="true", *, team=TEAM_A, labels=None, spec=None, **pod):
    """A Job as a user would write it for kubectl."""
    main = container(script, resources={"requests": {"cpu": "1", "memory": "64Mi"}})
    template = {"spec": {"restartPolicy": "Never", "containers": [main], **pod}}
    labels = {"kueue.x-k8s.io/queue-name": f"lq-{team}"} if labels is None else labels
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {"template": template, **(spec or {})},
    }


def wait_until_state(job, state):
    eventually(lambda: job.status().state == state, f"{job.name} is {state}")


def explained(job, reason):
    """Its explanation, once that has the reason."""
    seen = []
    is_reached = wait_until(lambda: seen.append(job.why()) or seen[-1].reason == reason, seconds=90)
    assert is_reached, seen[-1]
    return seen[-1]


def gate(path):
    """A shell command that returns once the test has made the file."""
    return f"until [ -e '{path}' ]; do sleep 0.1; done"


@contextmanager
def platform_in(folder):
    """Not yet up, and down again afterwards."""
    platform = LocalPlatform(folder)
    try:
        yield platform
    finally:
        platform.batchyard("local", "down").ok()
