"""Which workers count as there, by a fake scheduler and clock."""

from vkbrot.cluster.presence import STALL_SECONDS, Presence


def worker(status="running", limit=10**9, **tasks):
    return {"status": status, "memory_limit": limit, "metrics": {"task_counts": tasks}}


def watched(*states):
    """Looks at each state in turn, with a long wait between two."""
    now = 0
    presence = Presence(lambda: states[now], lambda: now * (STALL_SECONDS + 1))
    seen = []
    while now < len(states):
        seen.append("".join(sorted(presence.addresses())))
        now += 1
    return presence, seen


def test_a_worker_that_stays_paused_with_no_task_is_out_for_good():
    paused, running = ({"a": worker(x), "b": worker()} for x in ("paused", "running"))
    presence, seen = watched(paused, running, paused, paused, running)
    assert seen == ["ab", "ab", "ab", "b", "b"]
    assert presence.absence_of("a").startswith("has paused at its memory limit of 1")


def test_a_paused_worker_may_finish_its_task():
    busy = {"a": worker("paused", executing=1), "b": worker("paused", **{"long-running": 1})}
    assert watched(busy, busy, busy)[1] == ["ab"] * 3


def test_a_memory_limit_is_named_only_if_the_worker_that_has_gone_had_one():
    presence, seen = watched({"a": worker(), "b": worker(limit=None)}, {})
    assert seen == ["ab", ""] and presence.absence_of("b") == "has gone"
    assert "--memory-limit 0" in presence.absence_of("a")
