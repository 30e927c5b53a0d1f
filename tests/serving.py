"""A run behind HTTP, in this process."""

from fastapi.testclient import TestClient

from ordinate.model.runtime import Runtime
from ordinate.serve.app import make_app
from ordinate.settings.requests import ServeRequest


def client(run, token=None, **limits):
    app = make_app(Runtime.load(run, "cpu"), ServeRequest.of(run=run, **limits), token)
    return TestClient(app, base_url="http://localhost")
