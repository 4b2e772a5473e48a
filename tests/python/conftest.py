import pytest

from libsched import Scheduler


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def s(clock):
    """A scheduler on the made-up clock, whose books must be in order after the test."""
    with Scheduler(clock=clock) as scheduler:
        yield scheduler
        scheduler.audit()
