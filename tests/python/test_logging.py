"""`logging_filter` beside formatters and handlers that depend on a record's shape."""

import io
import json
import logging

import pytest
import structlog
from envsieve import Policy
from support import MASK, TOKEN
from uvicorn.logging import AccessFormatter


@pytest.fixture
def log(request):
    """A logger whose first handler has the filter, and whose second keeps the records."""
    logger = logging.getLogger(request.node.name)
    logger.propagate, logger.level = False, logging.INFO
    logger.first, logger.text, logger.records = logging.StreamHandler(io.StringIO()), None, []
    logger.first.addFilter(Policy.default().logging_filter({"API_TOKEN": TOKEN}))
    logger.first.handleError = pytest.fail
    second = logging.Handler()
    second.emit = logger.records.append
    logger.handlers = [logger.first, second]
    logger.text = logger.first.stream.getvalue
    return logger


def test_uvicorns_access_log(log):
    log.first.setFormatter(AccessFormatter('%(client_addr)s "%(request_line)s" %(status_code)s', use_colors=False))
    log.info('%s - "%s %s HTTP/%s" %d', "127.0.0.1:1", "GET", f"/?key={TOKEN}", "1.1", 200)
    assert log.text() == f'127.0.0.1:1 "GET /?key={MASK} HTTP/1.1" 200 OK\n'


def test_structlogs_events_and_exceptions(log):
    formatter = structlog.stdlib.ProcessorFormatter
    processors = [
        formatter.remove_processors_meta,
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    log.first.setFormatter(formatter(processors=processors))
    events = structlog.wrap_logger(log, [formatter.wrap_for_formatter], wrapper_class=structlog.stdlib.BoundLogger)
    try:
        raise ValueError(TOKEN)
    except ValueError:
        events.error("failed", headers={"key": [TOKEN]}, tries=2, exc_info=True)
    event = json.loads(log.text())
    assert (event["headers"], event["tries"]) == ({"key": [MASK]}, 2)
    assert event["exception"].endswith(f"ValueError: {MASK}")


@pytest.mark.parametrize(
    "error", [KeyError(TOKEN), OSError(2, "gone", TOKEN), UnicodeDecodeError("ascii", TOKEN.encode(), 0, 1, "bad")]
)
def test_other_handlers_keep_the_exception_and_its_cause(log, error):
    try:
        raise RuntimeError("outer") from error
    except RuntimeError:
        log.exception("failed")
    kind, value, frames = log.records[0].exc_info
    assert (kind, type(value.__cause__).__name__, bool(frames)) == (RuntimeError, type(error).__name__, True)
    assert TOKEN not in log.text() + repr(value.__cause__)


def test_a_record_without_a_secret_is_left_as_it_is(log):
    error, argument = ValueError("plain"), object()
    log.error("%s %d", argument, 3, exc_info=error)
    assert (log.records[0].msg, log.records[0].args, log.records[0].exc_info[1]) == ("%s %d", (argument, 3), error)


def test_a_secret_that_only_the_whole_message_holds(log):
    log.info("%s" * len(TOKEN), *TOKEN)
    assert log.text() == f"{MASK}\n"
