import asyncio

import pytest
from models.strict.server import Say


def test_ctrl_c_while_a_request_is_being_handed_over_still_closes_its_stream(rig, monkeypatch):
    hand_over = asyncio.run_coroutine_threadsafe

    def interrupted(work, loop):
        hand_over(work, loop)
        rig.server.stalled.wait()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(asyncio, "run_coroutine_threadsafe", interrupted)
        with pytest.raises(KeyboardInterrupt):
            rig.ask(Say("Half of", ending="silent"))
    assert rig.server.hung_up.wait(60)
