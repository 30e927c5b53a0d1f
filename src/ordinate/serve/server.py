"""Running the HTTP interface until it is stopped."""

import ipaddress
import os
import socket

import uvicorn

from ordinate.errors import OrdinateError
from ordinate.model.runtime import Runtime
from ordinate.progress import log, quiet
from ordinate.serve.app import make_app
from ordinate.settings.requests import ServeRequest
from ordinate.threads import limit_threads

TOKEN = "ORDINATE_TOKEN"


def serve(request: ServeRequest) -> None:
    """On SIGINT or SIGTERM, open requests are answered first."""
    host = request.host
    port = request.port
    token = os.environ.get(TOKEN) or None
    if token is None and not _is_loopback(host):
        raise OrdinateError(
            f"Other machines can reach {host}, so the server needs a token.\nSet the environment "
            f"variable {TOKEN} to a long secret, and send it as `Authorization: Bearer SECRET`."
        )
    limit_threads(request.threads)
    runtime = Runtime.load(request.run, request.device)
    name, family = (f"[{host}]", socket.AF_INET6) if ":" in host else (host, socket.AF_INET)
    try:
        listening = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise OrdinateError(
            f"Cannot listen on {name}:{port}: {error}.\nChoose another --host or --port."
        ) from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    runtime.warm_up()
    app = make_app(runtime, request, token)
    log.info(f"Serving at http://{name}:{listening.getsockname()[1]}/ until Ctrl-C.")
    with listening, quiet():
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=60)
        uvicorn.Server(config).run([listening])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
