"""Users and API tokens, made by the administrator of a server that asks for credentials."""

import json

from .rollcall import Rollcall

# Python 1.0.0 and Node put it into a URL.
PASSWORD = "s3cret-Pa55"


class Accounts:
    def __init__(self, server: Rollcall) -> None:
        self._server = server
        login = server.call_nacos("POST", "/v1/auth/login", **server.admin_credentials())
        self._token = json.loads(login)["accessToken"]

    def call(self, method: str, path: str, **query: object) -> str:
        return self._server.call_nacos(method, path, accessToken=self._token, **query)

    def user(self, name: str, resource: str, action: str) -> dict[str, str]:
        """The credentials of a new user who has one permission."""
        credentials = {"username": name, "password": PASSWORD}
        self.call("POST", "/v1/auth/users", **credentials)
        self.call("POST", "/v1/auth/roles", role=name, username=name)
        self.call("POST", "/v1/auth/permissions", role=name, resource=resource, action=action)
        return credentials

    def api_token(self, name: str, resource: str, action: str) -> str:
        made = json.loads(self.call("POST", "/v3/auth/token", name=name, role=name))
        self.call("POST", "/v1/auth/permissions", role=name, resource=resource, action=action)
        return str(made["data"]["token"])
