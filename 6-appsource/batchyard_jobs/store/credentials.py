"""Google credentials, from the same places as Terraform's, and with no search for a server."""

import os
import warnings
from pathlib import Path
from typing import Any, NoReturn

from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import from_json

_SIGN_IN = "To sign in, run `gcloud auth login --update-adc`."
_TOKEN_VARIABLE = "GOOGLE_OAUTH_ACCESS_TOKEN"
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_MACHINE_NAME = Path("/sys/class/dmi/id/product_name")


def sign_in_hint() -> str:
    """For credentials that are missing or not accepted. It names the ones in use."""
    if os.environ.get(_TOKEN_VARIABLE):
        return (
            f"{_TOKEN_VARIABLE} is used in place of any sign-in. Unset it, or give it a new token."
        )
    for variable in ("GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"):
        if os.environ.get(variable):
            return f"{variable} is used in place of any sign-in. Correct or unset it. {_SIGN_IN}"
    if _runs_in_a_pod():
        return (
            "A pod signs in through Workload Identity. Check that it runs as its team's service "
            "account, on a node pool that has Workload Identity."
        )
    return _SIGN_IN


def access_hint() -> str:
    """For a bucket that refuses credentials which Google has accepted."""
    if _runs_in_a_pod():
        return (
            "Check the bucket's name, and that the pod's service account has a role on it. "
            "Stage 5 gives one on the team's own buckets, and a new role takes minutes to hold."
        )
    hint = "Check the bucket's name, and that the account that you use has a role on it."
    return f"{hint} It is that of {_TOKEN_VARIABLE}." if os.environ.get(_TOKEN_VARIABLE) else hint


def _runs_in_a_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


def storage_credentials() -> Any:
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        from google.auth.credentials import AnonymousCredentials

        return AnonymousCredentials()
    return google_credentials()


def google_credentials() -> Any:
    import google.auth
    from google.auth.exceptions import GoogleAuthError
    from google.oauth2.credentials import Credentials

    if token := os.environ.get(_TOKEN_VARIABLE):
        # The HTTP library would quote it, in its error about the header.
        if not (token := token.strip()).isprintable():
            raise InputError(f"{_TOKEN_VARIABLE} holds more than a token.", hint=sign_in_hint())
        return Credentials(token, refresh_handler=_cannot_renew)
    try:
        with warnings.catch_warnings(action="ignore"):
            if given := os.environ.get("GOOGLE_CREDENTIALS"):
                return google.auth.load_credentials_from_dict(_key_in(given), _SCOPES)[0]
            if file := _credentials_file():
                _require_small_json(file)
            if file or _runs_on_google_cloud():
                return google.auth.default(_SCOPES)[0]
    except (GoogleAuthError, OSError, ValueError) as error:
        raise InputError(
            f"The Google credentials cannot be used: {error}", hint=sign_in_hint()
        ) from error
    raise InputError("There are no Google credentials on this machine.", hint=sign_in_hint())


def _cannot_renew(_request: object, scopes: object) -> NoReturn:
    """Google's clients ask for a new token once they are answered 401."""
    from google.auth.exceptions import RefreshError

    raise RefreshError(f"The token in {_TOKEN_VARIABLE} has expired, or is wrong.")


def _key_in(given: str) -> Any:
    source = "GOOGLE_CREDENTIALS"
    if given.lstrip().startswith("{"):
        return from_json(given, source)
    try:
        with Path(given).open("rb") as file:
            return from_json(limits.CREDENTIAL.read_stream(file, source), source)
    except OSError as error:
        # The error would repeat the value, which may be the key itself in base64 or in quotes.
        raise InputError(
            f"GOOGLE_CREDENTIALS is neither JSON nor a file that can be read: {error.strerror}.",
            hint="Give it a key's JSON or that file's path, or unset it.",
        ) from None


def _credentials_file() -> Path | None:
    if named := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named)
    gcloud = Path(os.environ.get("CLOUDSDK_CONFIG") or Path.home() / ".config" / "gcloud")
    file = gcloud / "application_default_credentials.json"
    return file if file.is_file() else None


def _require_small_json(file: Path) -> None:
    """Google's library reads it again, so a pipe will not do. It names a file that is missing."""
    limits.refuse_stream(file)
    if file.is_file():
        from_json(limits.CREDENTIAL.read_file(file), file)


def _runs_on_google_cloud() -> bool:
    """Elsewhere, the library would try the metadata server's address for many seconds."""
    if os.environ.get("GCE_METADATA_HOST"):
        return True
    try:
        return _MACHINE_NAME.read_text().startswith("Google")
    except OSError:
        return False
