"""Stands for the package that has a module for each task."""

import sys
from types import ModuleType

__path__ = []

_CLASSES = {
    "push_button": ("PushButton", 18),
    "push_buttons": ("PushButtons", 50),
    "meat_on_grill": ("MeatOnGrill", 2),
    "pick_up_cup": ("PickUpCup", 20),
    "open_wine_bottle": ("OpenWineBottle", 1),
    "turn_tap": ("TurnTap", 2),
    "close_box": ("CloseBox", 1),
    "close_microwave": ("CloseMicrowave", 1),
    "take_lid_off_saucepan": ("TakeLidOffSaucepan", 1),
    "open_drawer": ("OpenDrawer", 3),
    "lamp_on": ("LampOn", 1),
    "pick_and_lift": ("PickAndLift", 20),
}

for name, (title, variations) in _CLASSES.items():
    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    setattr(module, title, type(title, (), {"name": name, "variations": variations}))
