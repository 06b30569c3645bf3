"""The simulator's tasks by name, for whoever needs no MuJoCo."""

PAPER_TASKS = (
    *("push_button", "push_buttons", "meat_on_grill", "pick_up_cup", "open_wine_bottle"),
    *("turn_tap", "close_box", "close_microwave", "take_lid_off_saucepan", "open_drawer"),
    *("lamp_on", "pick_and_lift"),
)
"""The RoboRetry paper's twelve."""
LEFT_OUT = ("open_drawer", "lamp_on", "meat_on_grill")
"""The monitor is never tuned on these, so they show what a new task gets."""
ALL_TASKS = (*PAPER_TASKS, "handover")
