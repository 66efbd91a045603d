import pytest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from facetell.errors import SettingsError
from facetell.server.middleware import MAX_JSON_BODY_BYTES, AccessPolicy
from tests.support.server import TOKEN


@pytest.mark.parametrize(
    "arguments",
    [
        {"host": "0.0.0.0"},
        {"host": ""},
        {"allowed_hosts": ("example.invalid",)},
        {"token": "short"},
        {"token": "é" * 16},
    ],
)
def test_policy_requires_a_valid_token_beyond_loopback(arguments):
    with pytest.raises(SettingsError, match="token"):
        AccessPolicy(**arguments)


def test_only_allowed_hosts_are_accepted_with_the_token():
    policy = AccessPolicy("0.0.0.0", TOKEN, ("scan.example.invalid",))
    authorization = {"authorization": f"Bearer {TOKEN}"}
    policy.validate_request("/v1/scan", Headers({"host": "scan.example.invalid:8000"} | authorization))
    with pytest.raises(HTTPException, match="403"):
        policy.validate_request("/v1/scan", Headers({"host": "other.example.invalid"} | authorization))


def test_json_bodies_have_a_lower_limit_than_uploads():
    AccessPolicy().validate_body_size("/v1/jobs", MAX_JSON_BODY_BYTES + 1)
    with pytest.raises(HTTPException, match="413"):
        AccessPolicy().validate_body_size("/v1/report", MAX_JSON_BODY_BYTES + 1)
