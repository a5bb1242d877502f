"""Every program, its pinned version and where it comes from."""

import re
from dataclasses import dataclass
from pathlib import Path

from batchyard import InputError

KUEUE_MODULE = "sigs.k8s.io/kueue"
KUEUE_BUILD_MODULE = Path(__file__).parent / "kueue_module"


@dataclass(frozen=True)
class Package:
    """What is fetched in one piece, into one folder of the cache."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class Program:
    name: str
    package: Package
    path: str
    executable: bool = True

    @property
    def setting(self) -> str:
        """The variable through which a user supplies this program."""
        return "BATCHYARD_PROGRAM_" + self.name.upper().replace("-", "_")


@dataclass(frozen=True)
class Provider:
    """A Terraform provider, and the address under which the HCL asks for it."""

    address: str
    program: Program


def _from_bin(name: str, package: Package) -> Program:
    return Program(name, package, f"bin/{name}")


def _provider(address: str, version: str) -> Provider:
    name = "terraform-provider-" + address.split("/")[1]
    return Provider(address, _from_bin(name, Package(name, version)))


def _kueue_version() -> str:
    go_mod = (KUEUE_BUILD_MODULE / "go.mod").read_text()
    versions: list[str] = re.findall(rf"\s{re.escape(KUEUE_MODULE)} v(\S+)", go_mod)
    return versions[0]


_KUBERNETES_SERVER = Package("kubernetes-server", "1.34.3")

ETCD = _from_bin("etcd", Package("etcd", "3.4.16"))
API_SERVER = _from_bin("kube-apiserver", _KUBERNETES_SERVER)
CONTROLLER_MANAGER = _from_bin("kube-controller-manager", _KUBERNETES_SERVER)
SCHEDULER = _from_bin("kube-scheduler", _KUBERNETES_SERVER)
KUBECTL = _from_bin("kubectl", Package("kubernetes-client", _KUBERNETES_SERVER.version))
TERRAFORM = _from_bin("terraform", Package("terraform", "1.15.5"))
ENVSUBST = _from_bin("envsubst", Package("gettext-tools", "0.25.1"))
GO = _from_bin("go", Package("go-nocgo", "1.26.3"))
KUEUE = _from_bin("kueue", Package("kueue", _kueue_version()))
KUEUE_MANIFESTS = Program(
    "kueue-manifests",
    Package("kueue-manifests", KUEUE.package.version),
    "manifests.yaml",
    executable=False,
)
PROVIDERS = (_provider("hashicorp/kubernetes", "3.1.0"), _provider("alekc/kubectl", "2.1.3"))

PROGRAMS = (
    ETCD,
    API_SERVER,
    CONTROLLER_MANAGER,
    SCHEDULER,
    KUBECTL,
    TERRAFORM,
    ENVSUBST,
    GO,
    KUEUE,
    KUEUE_MANIFESTS,
    *(provider.program for provider in PROVIDERS),
)


def program_named(name: str) -> Program:
    programs = {program.name: program for program in PROGRAMS}
    if name not in programs:
        raise InputError(f"There is no program {name!r}.", hint=f"Use {', '.join(programs)}.")
    return programs[name]
