"""What a dataset's columns mean: arms, grippers, tools and units, alike for all its episodes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roboretry_core.kinematics import ForwardKinematics, Tools
from roboretry_core.profile import JOINT_POSITION, TOOL_DELTA, Arm, Gripper, Profile
from roboretry_core.recordings.arms import side_of
from roboretry_core.recordings.datasets import grippers, tools, units
from roboretry_core.recordings.datasets.base import Signals
from roboretry_core.recordings.datasets.grippers import Opening
from roboretry_core.recordings.datasets.units import STORED, Extent, Unit
from roboretry_core.sensing import ArmTrack, Series, closest

_NUMBERED_ARM = re.compile(r"(arm|robot)_?\d")
_LEAST_COLUMNS = 3
_SLACK, _LEAST_TRAVEL = 0.1, 0.2
"""Shares of a gripper's range: how far its column may overshoot that, and how far it must move."""


@dataclass(frozen=True)
class _Arm:
    joints: tuple[str, ...]
    targets: tuple[str, ...]
    """The action's column for each joint, or none if its actions are not joint positions."""
    measured: Opening | None
    commanded: Opening | None
    tool: tools.Tool | None
    calibrated: bool = False
    kinematics: tuple[ForwardKinematics, tuple[str, ...]] | None = None
    """For an arm with no `tool`: from a profile's URDF, with the columns that it takes."""

    @property
    def one_range(self) -> bool:
        ends = [(it.closed, it.open) for it in (self.measured, self.commanded) if it]
        return len(ends) == 2 and ends[0] == ends[1]


class Layout:
    def __init__(self, episodes: Iterable[Signals], robot: str, given: Profile | None) -> None:
        self._state: dict[str, Extent] = defaultdict(Extent)
        self._actions: dict[str, Extent] = defaultdict(Extent)
        for episode in episodes:
            for extents, stored in (self._state, episode.state), (self._actions, episode.actions):
                for name, series in stored.items():
                    extents[name].add(series.values)
        self.warnings: list[str] = []
        self._units: dict[str, Unit] = {}
        self._action_units: dict[str, Unit] = {}
        self._starts: dict[str, float] = {}
        self._action_starts: dict[str, float] = {}
        self._arms = {
            name: self._arm(state, actions, robot.lower())
            for name, (state, actions) in _by_arm(list(self._state), list(self._actions)).items()
        }
        self._labels: dict[str, str] = {}
        """What the given profile calls each column, if the dataset is of its robot."""
        if given:
            unused = [it.gripper for it in given.arms.values() if not self._use_range(it.gripper)]
            self._use_urdfs(given)
            if not self._become(given):
                self.warnings += [
                    f"the profile's gripper {it.joint} is no arm's column, so it is not used"
                    for it in filter(None, unused)
                ]

    def read(
        self, signals: Signals
    ) -> tuple[dict[str, ArmTrack], dict[str, Series], dict[str, Series]]:
        """An episode's arms, joints and commands."""
        joints = units.converted(signals.state, self._units, self._starts)
        commands = units.converted(signals.actions, self._action_units, self._action_starts)
        tracks = {}
        for name, arm in self._arms.items():
            told = arm.commanded.of(signals.actions) if arm.commanded else None
            targets = [*map(commands.get, arm.targets), told] if arm.targets else []
            tracks[name] = ArmTrack(
                tool=arm.tool.of(joints) if arm.tool else _tool_by_joints(arm, joints),
                gripper=arm.measured.of(signals.state) if arm.measured else None,
                gripper_calibrated=arm.calibrated,
                gripper_targets=told,
                one_range=arm.one_range,
                joint_actions=_stacked(targets),
                joints=_stacked([joints.get(it) for it in arm.joints]),
                opening_at_start=float(told.values[0]) if told and not arm.measured else None,
            )
        return tracks, {self._label(name): it for name, it in joints.items()}, commands

    def profile(self, name: str, rate_hz: float) -> Profile:
        arms = {
            name: Arm(
                joint_topic="state",
                joints=tuple(map(self._label, arm.joints)),
                gripper=self._gripper(arm),
                tool_frame="tool" if arm.tool or arm.kinematics else None,
            )
            for name, arm in self._arms.items()
        }
        in_joints = bool(arms) and all(arm.targets for arm in self._arms.values())
        return Profile(
            name=name,
            rate_hz=rate_hz,
            arms=arms,
            action_space=JOINT_POSITION if in_joints else TOOL_DELTA,
        )

    def guesses(self) -> Iterator[str]:
        for unit in dict.fromkeys(it for it in self._units.values() if it is not STORED):
            names = [name for name, it in self._units.items() if it is unit]
            yield f"by their values, {names[0]} and {len(names) - 1} more are in {unit.name}"
        if renamed := [f"{it} is {label}" for it, label in self._labels.items() if it != label]:
            yield f"as joints of the profile, {', '.join(renamed)}"
        for name, arm in self._arms.items():
            parts = [f"{len(arm.joints)} joints"]
            if arm.measured:
                parts.append(f"the gripper {arm.measured}, {arm.measured.why}")
            if arm.commanded and arm.commanded == arm.measured:
                parts.append("its command likewise")
            elif arm.commanded:
                parts.append(f"the gripper's command {arm.commanded}, {arm.commanded.why}")
            if not arm.measured and not arm.commanded:
                parts.append("no gripper that can be told")
            if arm.tool:
                parts.append(f"a tool at {', '.join(arm.tool.position)} with {arm.tool.form}")
            elif arm.kinematics:
                parts.append(f"a tool by the profile's URDF, from {', '.join(arm.kinematics[1])}")
            yield f"{name} has {'; '.join(parts)}; a gripper in --profile overrides its range"

    def _arm(self, state: Sequence[str], actions: Sequence[str], robot: str) -> _Arm:
        tool = tools.find(state)
        pose = (*tool.position, *tool.turn) if tool else ()
        gripper = grippers.find([it for it in state if it not in pose], self._state, robot)
        command = grippers.find(actions, self._actions, robot)
        others = [it for it in state if it not in (*pose, *gripper) and units.is_position(it)]
        joints = [it for it in others if not grippers.is_gripper(it)]
        unit = units.angle_unit([self._state[it] for it in joints])
        self._take(joints, unit, wraps=True)
        # A gripper that is one more servo is scaled with the rest, or its noise would dwarf them.
        if gripper and units.angle_unit([self._state[gripper[0]]] * _LEAST_COLUMNS) is unit:
            self._take(gripper, unit)
        if tool:
            self._take(tool.position, units.length_unit(self._state[it] for it in tool.position))
            unit = units.angle_unit([self._state[it] for it in tool.turn])
            if unit is units.DEGREES:  # Arms that report degrees mean fixed axes by rx, ry and rz.
                tool = replace(tool, form="roll, pitch and yaw")
            self._take(tool.turn, unit, wraps=tool.form == "roll, pitch and yaw")
        measured, commanded = grippers.openings(
            {it: self._state[it] for it in gripper},
            {it: self._actions[it] for it in command},
            robot,
        )
        return _Arm(
            tuple(joints), self._targets(joints) if commanded else (), measured, commanded, tool
        )

    def _targets(self, names: Sequence[str]) -> tuple[str, ...]:
        """The action's columns that are targets for these of the state, if all of them have one."""
        targets = tuple(re.sub(r"^state(?=_\d+$)", "action", name) for name in names)
        if not all(it in self._actions for it in targets):
            return ()
        same = units.alike([self._state[it] for it in names], [self._actions[it] for it in targets])
        return targets if same else ()

    def _take(self, names: Sequence[str], unit: Unit, wraps: bool = False) -> None:
        """Note the unit of these columns of the state, and of their targets."""
        starts = {it: float(unit.convert(np.array(self._state[it].start))) for it in names}
        wraps = wraps and all(abs(start) < 2 * np.pi for start in starts.values())
        self._units |= dict.fromkeys(names, unit)
        self._starts |= starts if wraps else {}
        for name, target in zip(names, self._targets(names), strict=False):
            self._action_units[target] = unit
            self._action_starts |= {target: starts[name]} if wraps else {}

    def _use_range(self, gripper: Gripper | None) -> bool:
        """A profile gives the range of a column as it is stored. False if it names none."""
        if gripper is None:
            return False
        name = _arm_of(gripper.joint) if len(self._arms) > 1 else "arm"
        if gripper.joint not in {*self._state, *self._actions} or name not in self._arms:
            return False
        given = Opening((gripper.joint,), gripper.closed, gripper.open, "by the profile")
        arm = self._arms[name]
        joints = tuple(it for it in arm.joints if it != gripper.joint)
        if gripper.joint in self._state:
            arm = replace(arm, measured=given, calibrated=gripper.calibrated, joints=joints)
            if target := self._targets([gripper.joint]):
                arm = replace(arm, commanded=replace(given, columns=target))
        else:
            arm = replace(arm, commanded=given)
        self._arms[name] = replace(arm, targets=self._targets(joints) if arm.commanded else ())
        return True

    def _become(self, given: Profile) -> bool:
        """Take the profile's arms and names if it fits, so that a calibration serves it live."""
        if len(given.arms) != len(self._arms) or not all(it.joints for it in given.arms.values()):
            return False
        arms, labels = {}, dict[str, str]()
        for name, described in given.arms.items():
            arm = self._arms.get(name if len(self._arms) > 1 else "arm")
            if (arm := arm and self._as_described(arm, described)) is None:
                self.warnings.append(
                    f"the dataset lacks some joint, gripper or tool pose of the profile's arm "
                    f"{name}, so a calibration from it will not fit that robot's bags or topics"
                )
                return False
            columns = (*arm.joints, *(arm.measured.columns[:1] if arm.measured else ()))
            own = (given.joint_labels[it] for it in described.sources)
            arms[name], labels = arm, labels | dict(zip(columns, own, strict=True))
        self._arms, self._labels = arms, labels
        return True

    def _as_described(self, arm: _Arm, described: Arm) -> _Arm | None:
        joints = _columns(arm, described)
        if len(joints) != len(described.joints):
            return None
        arm = replace(arm, joints=joints, targets=self._targets(joints) if arm.commanded else ())
        if not described.tool_frame:
            arm = replace(arm, tool=None, kinematics=None)
        elif not (arm.tool or arm.kinematics):
            return None
        if (gripper := described.gripper) is None:
            return replace(arm, measured=None)
        if (found := arm.measured) is None or found.columns == (gripper.joint,):
            return arm if found else None
        # A column of another name is in the profile's unit, or else a share of the range.
        extent = self._state[found.columns[0]]
        idle = extent.high - extent.low <= grippers.STILL * extent.size
        share = (0.0, 1.0) if found.closed < found.open else (1.0, 0.0)
        for closed, opened in (gripper.closed, gripper.open), share:
            low, high = sorted(
                (it - closed) / (opened - closed) for it in (extent.low, extent.high)
            )
            if low > -_SLACK and high < 1 + _SLACK and (idle or high - low > _LEAST_TRAVEL):
                measured = Opening(found.columns, closed, opened, "by the profile")
                told = self._targets(found.columns)
                commanded = replace(measured, columns=told) if told else arm.commanded
                known = gripper.calibrated
                return replace(arm, measured=measured, commanded=commanded, calibrated=known)
        return None

    def _label(self, column: str) -> str:
        return self._labels.get(column, column)

    def _use_urdfs(self, given: Profile) -> None:
        kinematics = Tools(given, self.warnings.append)
        for own, described in given.arms.items():
            name = own if len(self._arms) > 1 else "arm"
            arm = self._arms.get(name)
            if described.urdf is None or (arm and arm.tool):
                continue
            columns = _columns(arm, described) if arm else ()
            if arm is None or len(columns) != len(described.joints) or not described.urdf.file:
                self.warnings.append(
                    f"arms.{own}.urdf gives no tool pose: it needs a file, and a column of the "
                    "state for each of the arm's joints"
                )
            elif forward := kinematics.of(own):
                self._arms[name] = replace(arm, kinematics=(forward, columns))

    def _gripper(self, arm: _Arm) -> Gripper | None:
        if arm.measured is None:
            return None
        joint = arm.measured.columns[0]
        ends = np.array([arm.measured.closed, arm.measured.open])
        closed, opened = self._units.get(joint, STORED).convert(ends).tolist()
        label = self._label(joint)
        return Gripper(joint=label, closed=closed, open=opened, calibrated=arm.calibrated)


def _columns(arm: _Arm, described: Arm) -> tuple[str, ...]:
    """A profile's joints are the columns of their names, such as `elbow.pos`, or else in order."""
    stems = {it.removesuffix(".pos"): it for it in arm.joints}
    named = [stems[it] for it in described.joints if it in stems]
    return tuple(named if len(named) == len(described.joints) else stems.values())


def _tool_by_joints(arm: _Arm, joints: Mapping[str, Series]) -> Series | None:
    if arm.kinematics is None:
        return None
    forward, columns = arm.kinematics
    angles = _stacked([joints.get(it) for it in columns])
    return angles and Series(angles.times, forward.poses(angles.values))


def _arm_of(name: str) -> str | None:
    found = _NUMBERED_ARM.search(units.words(name))
    return found[0] if found else side_of(units.words(name))


def _by_arm(state: list[str], actions: list[str]) -> Mapping[str, tuple[list[str], list[str]]]:
    """Each arm's columns of the state and of the action."""
    arms = {
        arm: (
            [it for it in state if _arm_of(it) == arm],
            [it for it in actions if _arm_of(it) == arm],
        )
        for arm in dict.fromkeys(filter(None, map(_arm_of, state or actions)))
    }
    arms = {arm: own for arm, own in arms.items() if max(map(len, own)) >= _LEAST_COLUMNS}
    if len(arms) > 1:
        return arms
    return {"arm": (state, actions)} if state or actions else {}


def _stacked(columns: Sequence[Series | None]) -> Series | None:
    known = [it for it in columns if it]
    if not known or len(known) < len(columns):
        return None
    times = known[0].times
    return Series(times, np.column_stack([it.values[closest(it.times, times)] for it in known]))
