"""Access control and limits on request bodies. Headers are validated before any body is read."""

import asyncio
import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facetell.errors import SettingsError

MIN_TOKEN_LENGTH = 16
MULTIPART_OVERHEAD_BYTES = 4096
UPLOAD_PATHS = ("/v1/scan", "/v1/jobs")
# The bodies of all other routes are parsed in memory.
MAX_JSON_BODY_BYTES = 16_000_000
# A body must deliver this much within each timeout, so that one byte at a time cannot hold a queue slot.
MIN_PROGRESS_BYTES = 16 * 1024
SECURITY_HEADERS = {
    b"content-security-policy": b"default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _parse_ip_address(host)) else host == "localhost"


def _is_public_path(path: str) -> bool:
    return path in ("/", "/healthz") or path.startswith("/static/")


@dataclass(frozen=True)
class AccessPolicy:
    """`host` is the listening address, and `allowed_hosts` are further accepted values of the Host header."""

    host: str = "127.0.0.1"
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    max_upload_bytes: int = 2_000_000_000
    upload_timeout_seconds: float = 30

    def __post_init__(self) -> None:
        if not self.token and not all(map(_is_loopback, (self.host, *self.allowed_hosts))):
            raise SettingsError("a --host or --allow-host that is not loopback requires a token: set FACETELL_TOKEN")
        if self.token and len(self.token) < MIN_TOKEN_LENGTH:
            raise SettingsError(f"the token has {len(self.token)} characters; the minimum is {MIN_TOKEN_LENGTH}")
        if self.token and not (self.token.isascii() and self.token.isprintable() and self.token == self.token.strip()):
            raise SettingsError("the token must be printable ASCII, without leading or trailing spaces")

    def _is_allowed_host(self, authority: str) -> bool:
        """Reject unknown names, which DNS rebinding can point at this server. An IP address cannot be rebound."""
        try:
            host = urlsplit(f"//{authority}").hostname or ""
        except ValueError:
            return False
        is_listed = host in (name.lower() for name in (self.host, *self.allowed_hosts))
        return is_listed or _is_loopback(host) or bool(self.token and _parse_ip_address(host))

    def _is_authorized(self, headers: Headers) -> bool:
        authorization = headers.get("authorization", "").encode("latin-1")
        return not self.token or secrets.compare_digest(authorization, f"Bearer {self.token}".encode())

    def validate_request(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "")
        if not self._is_allowed_host(host):
            raise HTTPException(403, "The Host header is not allowed. Add the host name with --allow-host.")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "The Origin and Host headers differ. A proxy must forward Host with its port.")
        if not _is_public_path(path) and not self._is_authorized(headers):
            raise HTTPException(401, "The access token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
        self.validate_body_size(path, int(headers.get("content-length", 0)))

    def validate_body_size(self, path: str, byte_count: int) -> None:
        if path not in UPLOAD_PATHS and byte_count > MAX_JSON_BODY_BYTES:
            raise HTTPException(413, f"The request body exceeds {MAX_JSON_BODY_BYTES / 1e6:g} MB.")
        if path in UPLOAD_PATHS and byte_count > self.max_upload_bytes + MULTIPART_OVERHEAD_BYTES:
            raise HTTPException(413, f"The upload exceeds --max-upload={self.max_upload_bytes / 1e6:g} MB.")


class _LimitedReceiver:
    """An ASGI `receive` callable that enforces the policy's body size limit and upload timeout."""

    def __init__(self, receive: Receive, path: str, policy: AccessPolicy) -> None:
        self._receive, self._path, self._policy = receive, path, policy
        self._byte_count = 0
        self._reset_deadline()

    def _reset_deadline(self) -> None:
        self._deadline: float | None = asyncio.get_running_loop().time() + self._policy.upload_timeout_seconds
        self._byte_count_at_reset = self._byte_count

    async def __call__(self) -> Message:
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            detail = (
                f"The upload timed out: fewer than {MIN_PROGRESS_BYTES} bytes arrived within "
                f"--upload-timeout={self._policy.upload_timeout_seconds:g} s."
            )
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        self._byte_count += len(message.get("body", b""))
        self._policy.validate_body_size(self._path, self._byte_count)
        if not message.get("more_body"):
            self._deadline = None  # Later calls only wait for a disconnect.
        elif self._byte_count - self._byte_count_at_reset >= MIN_PROGRESS_BYTES:
            self._reset_deadline()
        return message


class AccessMiddleware:
    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app, self._policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *SECURITY_HEADERS.items()]
            await send(message)

        try:
            self._policy.validate_request(scope["path"], Headers(scope=scope))
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await response(scope, receive, send_with_security_headers)
        else:
            await self._app(scope, _LimitedReceiver(receive, scope["path"], self._policy), send_with_security_headers)
