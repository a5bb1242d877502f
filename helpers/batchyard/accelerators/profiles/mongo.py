"""Signing in to MongoDB, and its errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings

from batchyard_jobs.errors import BatchyardError, InputError, MissingExtraError

try:
    from bson.errors import BSONError
    from pymongo import MongoClient, ReplaceOne
    from pymongo.collection import Collection
    from pymongo.errors import ConfigurationError, ConnectionFailure, OperationFailure, PyMongoError
except ModuleNotFoundError as error:
    raise MissingExtraError("pymongo", extra="mongodb") from error

Mongo = MongoClient[dict[str, Any]]

PASSWORD_VARIABLE = "BATCHYARD_MONGODB_PASSWORD"
_UNAUTHORIZED, _AUTHENTICATION_FAILED = 13, 18
_PATIENCE = "serverSelectionTimeoutMS"


def check_server(server: str) -> None:
    # The value is not repeated, since it may hold the password.
    if "@" in server or "password=" in server.lower():
        raise InputError(
            "The server's address has a user or a password in it, which others can see.",
            hint=f"Give the user with --user, and the password in {PASSWORD_VARIABLE}.",
        )


@contextmanager
def signed_in(server: str, user: str | None, password: str | None) -> Iterator[Mongo]:
    """`server` is HOST[:PORT], or a mongodb:// URL with options such as tls=true."""
    check_server(server)
    name = server.partition("?")[0]
    with _client(server, user, password) as client:
        try:
            yield client
        except ConnectionFailure as error:
            raise BatchyardError(
                f"MongoDB at {name} does not answer: {str(error).partition(' (configured')[0]}.",
                hint="Check the address and the port-forward, and run this again.",
            ) from error
        except (PyMongoError, BSONError) as error:
            raise _refusal(error, name, user) from error


def put(collection: Collection[dict[str, Any]], documents: list[dict[str, Any]]) -> None:
    """Each takes the place of any that has its id."""
    writes = [ReplaceOne({"_id": it["_id"]}, it, upsert=True) for it in documents]
    collection.bulk_write(writes, ordered=False)


def _client(server: str, user: str | None, password: str | None) -> Mongo:
    patience: dict[str, Any] = {} if _PATIENCE in server else {_PATIENCE: 5000}
    try:
        # A misspelt option is only a warning, and a misspelt tls would send the data in the open.
        with catch_warnings(action="error", category=UserWarning):
            return MongoClient(
                server or "mongodb://",
                username=user,
                password=password,
                connect=False,
                **patience,
            )
    except (ConfigurationError, ValueError, UserWarning) as error:
        raise InputError(
            f"The server's address cannot be used: {str(error).rstrip('.')}.",
            hint="Write it like HOST:27017, or mongodb://HOST:27017/?tls=true.",
        ) from error


def _refusal(error: Exception, server: str, user: str | None) -> BatchyardError:
    code = error.code if isinstance(error, OperationFailure) else None
    if code == _AUTHENTICATION_FAILED:
        return InputError(
            f"MongoDB at {server} does not know the user {user} with that password.",
            hint=f"Check --user and {PASSWORD_VARIABLE}.",
        )
    if code == _UNAUTHORIZED:
        return InputError(
            f"MongoDB at {server} does not let {user or 'an unnamed user'} import.",
            hint="With --user, name one who has the role readWriteAnyDatabase.",
        )
    return BatchyardError(
        f"MongoDB at {server} refused the import: {str(error).partition(', full error')[0][:300]}.",
        hint="Check the server's log and its free space, and run this again.",
    )
