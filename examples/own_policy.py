"""Monitoring and retry around your own environment and policy."""

from toy_env import Lift, policy

from roboretry.gym import Arm, Sensors, attempts


def sense(observation):
    """What the monitor may see."""
    arm = Arm(position=observation["hand"], gripper=observation["opening"])
    return Sensors(images={"top": observation["top"]}, arms={"arm": arm})


if __name__ == "__main__":
    for result in attempts(Lift(), policy, sense, "lift the red block", rate_hz=10, seed=0):
        print(result.outcome.value, f"with {len(result.slots)} slot(s)")
        if result.alarm:
            print(f"  alarm at {result.alarm.time_s:.1f} s: {result.alarm.signal}")
        if result.failure:
            print(f"  {result.failure.description} {result.failure.advice}")
