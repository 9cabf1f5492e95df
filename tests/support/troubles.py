"""Faults that pass, as hosted providers have them. Each is a function from a request to its response."""

import json

from tests.support.upstream import Served, fails, says


def _is_messages(request):
    return "/messages" in request.path


def _opened(request, *pieces, cut=False):
    """A stream that has sent its opening event, and no content."""
    stream = says(request)
    return Served([stream.pieces[0], *pieces], headers=stream.headers, cut=cut)


def rate_limit(seconds):
    def answer(request):
        kind = {"type": "rate_limit_error"} if _is_messages(request) else {"code": "rate_limit_exceeded"}
        return fails(429, "Too many tokens a minute.", headers={"retry-after": str(seconds)}, **kind)

    return answer


def overload(request):
    if _is_messages(request):
        return fails(529, "Overloaded", type="overloaded_error")
    return fails(503, "The servers are busy.", "server_is_overloaded")


def server_error(request):
    return fails(500, "Something broke.", type="api_error" if _is_messages(request) else "server_error")


def proxy_page(request):
    return Served([b"<html><h1>502 Bad Gateway</h1></html>"], 502, {"content-type": "text/html"})


def dropped(request):
    return Served([], status=None)


def broken_off(request):
    return _opened(request, cut=True)


def error_in_stream(request):
    error = {"code": "server_error", "message": "Something broke."}
    if _is_messages(request):
        event = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif request.path.endswith("/responses"):
        event = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    else:
        return _opened(request, f"data: {json.dumps({'error': error})}\n\n".encode())
    return _opened(request, f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def only_keep_alives(request):
    ping = b'event: ping\ndata: {"type": "ping"}\n\n' if _is_messages(request) else b": still here\n\n"
    return _opened(request, *[0.1, ping] * 1200)


def broken_off_after_content(request):
    stream = says(request)
    return Served(stream.pieces[:-2], headers=stream.headers, cut=True)


BEFORE_CONTENT = {
    "rate_limit": rate_limit(1),
    **{
        each.__name__: each
        for each in (
            overload,
            server_error,
            proxy_page,
            dropped,
            broken_off,
            error_in_stream,
            only_keep_alives,
        )
    },
}
