import pytest

from tncompile.tensors.machine import own_machine

pytest.register_assert_rewrite("oracles")


@pytest.fixture
def budget():
    with own_machine() as budget:
        yield budget
