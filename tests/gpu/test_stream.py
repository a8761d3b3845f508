"""A stream's waits."""

import faulthandler
import re
from contextlib import ExitStack
from threading import Timer

import pytest

from vkbrot.gpu.binding import vk
from vkbrot.gpu.stream import Stream


def test_other_threads_run_while_a_stream_waits(context, capfd):
    """The second submission ends only when another Python thread lets it."""
    device = context.device
    if not device.adapter.is_cpu:
        pytest.skip("A GPU's queue may not wait for the host.")
    with ExitStack() as owned:
        event = device.create("Event", vk.VkEventCreateInfo(), owned)
        stream = owned.enter_context(Stream(device))
        with stream.submission():
            pass
        with stream.submission() as commands:
            stages = vk.VK_PIPELINE_STAGE_HOST_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
            vk.vkCmdWaitEvents(commands._handle, 1, [event], *stages, 0, None, 0, None, 0, None)
        Timer(0.2, vk.vkSetEvent, (device.handle, event)).start()
        faulthandler.dump_traceback_later(60, exit=True, file=2)  # It needs no lock to end a hang.
        owned.callback(faulthandler.cancel_dump_traceback_later)
        stream.finish()
        assert stream.seconds > 0
    # Vulkan forbids setting an event so late. Newer validation says so, and must say nothing else.
    late = r"Validation Error: \[ VUID-(vkCmdWaitEvents-srcStageMask-01158|vkSetEvent-event-09543) "
    assert "Validation" not in re.sub(late, "", "".join(capfd.readouterr()))
