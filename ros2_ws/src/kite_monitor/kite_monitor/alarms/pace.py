"""How long the parts of a step take when they go well, in seconds.

They are the embedded policy's, and a calibration scales them to another robot. Those of placing
and opening are guesses, since only left-out tasks have them.
"""

from __future__ import annotations

from kite_monitor.alarms.hand import Hand
from kite_monitor.diagnosis.plan import Step
from kite_monitor.tracking.hand import HandState

APPROACH_S, CLOSE_S, RELEASE_S = 2.4, 0.4, 0.3
"""From afar until the fingers hold; the closing alone; and letting go."""
SETTLE_S = 0.6
"""The wait between a grasp and setting off."""
WORK_S = {"lift": 0.5, "carry": 1.2, "place": 1.9, "turn": 0.8, "open": 1.2, "close": 1.5}
"""From then to the step's end."""
TWIST_OFF_S = 2.1
TAKE_S = 3.0
"""For one arm to take over what another has brought."""
_PRESS_S, _NEXT_PRESS_S, _PUSH_S = 1.7, 3.4, 0.3
"""From the start, from the last press, and from just above the button."""
_REOPEN_S = 0.7
"""The wait between a close that came to nothing and backing off."""
_STAYS_STUCK = 0.4
"""A press that has stood still is expected to stand for this share of that time again."""
_RISE_S, _DESCENT_S = 1.0, 1.0


def work_s(step: Step) -> float:
    """From a grasp to the end of what follows it."""
    return SETTLE_S + (TWIST_OFF_S + WORK_S["lift"] if step.comes_off else WORK_S[step.verb])


def whole_s(step: Step) -> float:
    """For a step that follows another."""
    return _NEXT_PRESS_S if step.verb == "press" else APPROACH_S + work_s(step)


def until_held_s(hand: Hand, due_s: float, now_s: float) -> float:
    """For a hand whose step fell due at `due_s`. After a miss it must back off and come again."""
    again_s = _RISE_S + _DESCENT_S + CLOSE_S
    ready_s = max(due_s + APPROACH_S, now_s + CLOSE_S, _back_down_s(hand) + CLOSE_S)
    if hand.state is not HandState.OPEN:
        ready_s = max(ready_s, hand.since_s + _REOPEN_S + again_s, now_s + again_s)
    elif hand.let_go:
        ready_s = max(ready_s, hand.since_s + again_s)
    return ready_s - now_s


def until_pressed_s(hand: Hand | None, is_first: bool, due_s: float, now_s: float) -> float:
    """`hand` is None for a robot whose arms are not known."""
    ready_s = due_s + (_PRESS_S if is_first else _NEXT_PRESS_S)
    if hand is None:
        return max(ready_s - now_s, _PUSH_S)
    stuck_s = now_s - max(hand.still_since_s, due_s)
    return max(ready_s - now_s, _back_down_s(hand) - now_s, _PUSH_S + _STAYS_STUCK * stuck_s)


def rest(amount: float, needed: float) -> float:
    """The share that is still to do."""
    return min(max(1 - amount / needed, 0.0), 1.0)


def _back_down_s(hand: Hand) -> float:
    """When a hand that has backed off can be down again."""
    if hand.backed_off_s is None:
        return 0.0
    start_s, end_s = hand.backed_off_s
    return max(start_s + _RISE_S, end_s) + _DESCENT_S
