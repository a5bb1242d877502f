"""Reading kubeconfig files, and signing in as they say.

The Kubernetes client would read a file of any size, quote its secrets in errors, and go on
without a token when a credential plugin fails.
"""

import os
from pathlib import Path
from typing import Any

import yaml
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader

from batchyard.files.yaml_limits import SafeLoader, require_bounded_yaml, yaml_problem
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import Tally

_CHECK = "Check the file, and the context if you named one."


class SignIn(KubeConfigLoader):
    _user: Any
    _cluster: Any
    # Of the credential plugin's last run.
    failure: InputError | None = None

    def _load_user_token(self) -> bool:
        token = self._user.safe_get("token")
        if not token and (name := self._user.safe_get("tokenFile")):
            file = Path(self._user.path).parent / name
            token = limits.CREDENTIAL.read_file(file).decode()
        if token:
            self._bear(token)
        return bool(token)

    def _load_from_exec_plugin(self) -> bool:
        """A token is renewed before it expires, so after a failure the old one may still serve."""
        if "exec" not in self._user:
            return False
        plugin, folder = self._user["exec"], Path(self._cluster.path).absolute().parent
        provider = ExecProvider(plugin, folder, self._cluster)
        try:
            self._take(provider.run())
        except Exception as error:  # A plugin may print anything.
            self.failure = _plugin_failure(plugin, error)
        else:
            self.failure = None
        return True

    def _take(self, status: dict[str, str]) -> None:
        if "token" in status:
            self._bear(status["token"])
        else:
            self.cert_file, self.key_file = (
                FileOrData({"data": status[key]}, None, "data", base64_file_content=False).as_file()
                for key in ("clientCertificateData", "clientKeyData")
            )
        if expiry := status.get("expirationTimestamp"):
            self.expiry = parse_rfc3339(expiry)

    def _bear(self, token: object) -> None:
        # The HTTP library would quote it, in its error about the header.
        if not ((text := str(token).strip()).isprintable() and text.isascii()):
            raise ValueError("The token has a line break or another character that no token has.")
        self.token = f"Bearer {text}"


def sign_in(kubeconfig: str, context: str | None, settings: Any) -> SignIn:
    """Fills in the client's `settings`. `kubeconfig` may be a list, as KUBECONFIG is."""
    try:
        loader = SignIn(_merged(kubeconfig), context, config_base_path=None)  # type: ignore[no-untyped-call]
        loader.load_and_set(settings)  # type: ignore[no-untyped-call]
    except InputError:
        raise
    except Exception as error:  # A malformed file raises almost anything.
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot use the kubeconfig {kubeconfig}: {cause}", hint=_CHECK) from error
    if loader.failure:
        raise loader.failure
    return loader


def kubeconfig_files(kubeconfig: str) -> list[Path]:
    return [Path(name).expanduser() for name in kubeconfig.split(os.pathsep) if name]


def _merged(kubeconfig: str) -> ConfigNode:
    named: dict[str, dict[str, ConfigNode]] = {"clusters": {}, "contexts": {}, "users": {}}
    merged: dict[str, object] = {}
    if not (paths := [path for path in kubeconfig_files(kubeconfig) if path.exists()]):
        raise ValueError("There is no such file.")
    for path in paths:
        document = _document(path)
        for kind, entries in named.items():
            for entry in document.get(kind) or []:
                entries.setdefault(entry["name"], ConfigNode(f"{path}/{kind}", entry, str(path)))
        if "current-context" in document:
            merged["current-context"] = document["current-context"]
    merged |= {kind: list(entries.values()) for kind, entries in named.items()}
    return ConfigNode(kubeconfig, merged, str(paths[0]))


def _document(path: Path) -> dict[str, Any]:
    content = limits.KUBECONFIG.read_file(path)
    try:
        require_bounded_yaml(content, path, Tally(limits.KUBECONFIG))
        document = yaml.load(content, SafeLoader)
    except yaml.YAMLError as error:
        raise ValueError(yaml_problem(error, path)) from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} has no clusters, contexts or users.")
    return document


def _plugin_failure(plugin: ConfigNode, error: Exception) -> InputError:
    hint = "Sign in again. For GKE, run `gcloud auth login`."
    match error:
        case FileNotFoundError():
            cause = "it is not installed."
            hint = plugin.safe_get("installHint") or "Install it, or put it on PATH."
        # On a terminal the client lets the plugin write there, and then trips over having no copy.
        case AttributeError(name="strip"):
            cause = "its own error is above."
        case KeyError() | TypeError():
            cause = "its answer has neither a token nor a certificate with its key."
        case _:
            cause = str(error).removeprefix("exec: ")
    message = f"Cannot sign in, as the credential plugin {plugin['command']} failed: {cause}"
    return InputError(message, hint=hint)
