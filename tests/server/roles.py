from jupyter_server.auth import Authorizer


class RoleAuthorizer(Authorizer):
    """A request with an `X-May` header is allowed only those actions on injectlab."""

    def is_authorized(self, handler, user, action, resource):
        return resource != "injectlab" or action in handler.request.headers.get("X-May", action)
