import time

PATIENCE_SECONDS = 60


def wait_for(condition, what):
    """Return the first true value of condition(). The limit only ends a test that has already failed."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value
