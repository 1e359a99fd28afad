"""The HTTP form of replies and refusals."""

from typing import Any

from starlette.responses import Response

from ...protocol import wire
from ...protocol.errors import KernelError

#: Any other code is a rule's refusal.
STATUSES = {
    400: "invalid_json",
    401: "token_missing token_invalid token_revoked token_expired",
    403: "token_role token_scope not_served needs_local_files operator_required wrong_scope "
    "foreign_origin",
    404: "not_found entity_not_found unknown_operation",
    405: "method_not_allowed",
    413: "too_large",
    421: "foreign_host",
    422: "invalid_arguments",
    429: "rate_limited",
    500: "internal_error graph_error file_error tokens_damaged",
    503: "daemon_unreachable daemon_timeout store_busy database_away outcome_unknown",
    507: "disk_full",
}
REFUSED = 409


def json_response(body: dict[str, Any], status: int = 200) -> Response:
    return Response(wire.encode(body), status, {"cache-control": "no-store"}, "application/json")


def error_response(error: KernelError) -> Response:
    status = next((n for n, codes in STATUSES.items() if error.code in codes.split()), REFUSED)
    response = json_response({"error": error.to_json()}, status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    for name in ("retry_after", "allow"):
        if status in (405, 429) and name in error.details:
            response.headers[name.replace("_", "-")] = str(error.details[name])
    return response
