"""The profile file with which a Delta Sharing client signs in to a hub service."""

import json
import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

from injectlab.arguments import FilePath
from injectlab.errors import AccessError, InputError, RefusedError, UnreachableError
from injectlab.results import Outcome
from injectlab.store.access.permissions import staged_beside
from injectlab.store.backends.service import Service
from injectlab.store.realm.create import absolute
from injectlab.store.realm.realm_store import RealmStore

_TOKEN_LIFETIME = timedelta(days=90)


def write_sharing_profile(
    realm: RealmStore, /, path: FilePath, *, expires: timedelta | None = None
) -> Outcome:
    """Write the file with which pandas, Spark, R or Power BI read packages by Delta Sharing.

    The file holds a token of yours, so only you can read it. Under JupyterHub that is a new token,
    which opens nothing but the hub service. Otherwise it is the one in INJECTLAB_TOKEN.

    Args:
        path: The file, such as lab.share. An earlier profile there is replaced.
        expires: How long a new JupyterHub token lasts, such as 30d. The default is 90d.

    Returns:
        A confirmation, with the form of a table's address.

    Raises:
        RefusedError: The realm's hub is not a hub service, the service gives an http address
            in place of its https one, or another kind of file is at `path`.
        AccessError: JupyterHub does not let your server make tokens.
        InputError: The file cannot be written, or `expires` is given and no new token is made.
    """
    if not isinstance(service := realm.hub.objects, Service):
        raise RefusedError(
            f"Delta Sharing needs a hub service, and the hub of the {realm} is {realm.hub}. Open "
            "a realm with the URL of `injectlab serve` as its hub."
        )
    target = Path(absolute(path))
    try:
        endpoint = service.get("delta-sharing", str)
    except OSError as error:
        raise realm.hub.failure(error) from error
    if service.url.startswith("https:") and not endpoint.startswith("https:"):
        raise RefusedError(
            f"The service gives its address as {endpoint}, where your token would travel "
            "unencrypted. Ask the administrator to set its --public-url to an https URL."
        )
    try:
        if target.exists() and not _is_profile(target):
            raise RefusedError(f"{target} exists, and is not a profile. Name another file.")
        with staged_beside(str(target)) as staged:
            Path(staged).touch(0o600)
            profile = {"shareCredentialsVersion": 1, "endpoint": endpoint}
            profile |= _credentials(service, expires)
            Path(staged).write_text(json.dumps(profile, indent=2) + "\n")
            Path(staged).replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Name another file.") from None
    return Outcome(
        f"Wrote {target}, for {endpoint}. It signs in as you, so keep it private.",
        [f"A table's address is {target.name}#PACKAGE.default.TABLE"],
    )


def _is_profile(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"shareCredentialsVersion"' in file.read(2**12)


def _credentials(service: Service, expires: timedelta | None) -> dict[str, str]:
    """A server's own token ends with the server and can run code in it, so it is never written."""
    import urllib3

    if service.token != os.environ.get("JUPYTERHUB_API_TOKEN"):
        if expires is not None:
            raise InputError(
                "The profile would hold the token in INJECTLAB_TOKEN, which `expires` cannot "
                "shorten. Leave it out, or ask the administrator for a token that ends sooner."
            )
        return {"bearerToken": service.token}
    expires = _TOKEN_LIFETIME if expires is None else expires
    if expires < timedelta(seconds=1):
        raise InputError("`expires` must be a time to come, such as 30d.")
    api, user = os.environ["JUPYTERHUB_API_URL"], quote(os.environ["JUPYTERHUB_USER"], safe="")
    scope = f"access:services!service={service.url.rpartition('/')[2]}"
    wanted = {
        "note": "Delta Sharing",
        "scopes": [scope],
        "expires_in": int(expires.total_seconds()),
    }
    try:
        with urllib3.PoolManager(retries=False, timeout=15) as pool:
            response = pool.request(
                "POST",
                f"{api.rstrip('/')}/users/{user}/tokens",
                json=wanted,
                headers={"Authorization": f"token {service.token}"},
            )
    except urllib3.exceptions.HTTPError as error:
        raise UnreachableError(f"JupyterHub at {api} does not answer. Try again soon.") from error
    if response.status != 201:
        raise AccessError(
            f"JupyterHub made no token for the profile (status {response.status}). Ask the "
            "administrator to give the role server the scope tokens!user. Or make a token with "
            f"the scope {scope} on the Hub's Token page, and set INJECTLAB_TOKEN to it."
        )
    made = response.json()
    return {"bearerToken": made["token"], "expirationTime": made["expires_at"]}
