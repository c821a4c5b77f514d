import pytest

from support.outside import WAYS, needs_perf


@pytest.fixture(scope="session")
def perf(bench):
    needs_perf(bench)


@pytest.fixture(params=WAYS)
def outside(request, bench, perf):
    """A bench whose programs are attached to, or static."""
    return WAYS[request.param](bench)
