import os
import threading

import pytest

from vkbrot.parallel import in_order


def test_work_in_order_has_ended_when_a_failure_comes_out():
    has_failed, ended = threading.Event(), []

    def work(item):
        if not item:
            has_failed.set()
            raise ValueError
        has_failed.wait()
        ended.append(item)

    with pytest.raises(ValueError):
        list(in_order(work, range(100), threads=3))
    assert sorted(ended) == [1, 2, 3]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.timeout(20)
def test_a_forked_process_gets_threads_of_its_own():
    assert list(in_order(abs, [-1, -2])) == [1, 2]
    if not (child := os.fork()):
        os._exit(sum(in_order(abs, [-3, -4])))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
