"""The bridge node: a world behind the topics and the reset service of a robot."""

from __future__ import annotations

from roboretry_msgs.msg import ChunkRequest, ExecutedAction, Verdict
from roboretry_msgs.srv import Reset

from roboretry_core import topics
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.interfaces import World
from roboretry_core.lockstep import Lockstep
from roboretry_core.messages import ours
from roboretry_core.messages.chunk_layout import check_layout
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import load_profile
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from sim_bridge.backends import open_world, profile_name
from sim_bridge.ros_drivers import Drivers


class BridgeNode:
    """Its clock starts above zero, which would mean "no stamp", and never runs back.

    After a restart it goes on from the attempts that the manager still tells of.
    """

    def __init__(
        self, endpoint: Endpoint, world: World, drivers: Drivers, given: Arguments
    ) -> None:
        self._endpoint, self._world, self._drivers = endpoint, world, drivers
        self._profile, self._config, self._paced = given.profile, given.ros, given.lockstep
        self._settings = given.settings
        self._full_length = given.more["length"] == "full"
        self._cleared = True
        """False while the present instant waits for the manager's clearance."""
        self._attempt_id = ""
        self._prepared: Lockstep | None = None
        self._running: Lockstep | None = None
        self._start = self._now = self._told = 0
        self._requests = endpoint.publisher(topics.CHUNK_REQUEST)
        self._executed = endpoint.publisher(topics.EXECUTED_ACTION)
        self._verdicts = endpoint.publisher(topics.VERDICT)
        endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        endpoint.subscribe(topics.ACTION_CHUNK, self._on_chunk)
        endpoint.subscribe(topics.CLEARANCE, self._on_clearance)
        endpoint.node.create_service(Reset, topics.RESET, self._on_reset)
        # Wakes the executor after each step, so that an attempt's end is heard between any two.
        self._wake = endpoint.node.create_guard_condition(lambda: None)

    def work(self) -> None:
        """Execute one action, if any is queued."""
        attempt = self._running
        if attempt is None or attempt.waiting or not self._cleared:
            return
        try:
            chunk, row, action = attempt.step()
        except RoboretryError as error:
            attempt.abort(str(error))
            self._go_on(attempt)
            return
        executed = ExecutedAction(
            header=writers.header(self._now, self._profile.base_frame),
            attempt_id=self._attempt_id,
            chunk=chunk,
            step=row,
            space=self._profile.action_space,
            arms=list(self._profile.arms),
            action=writers.floats(action),
        )
        self._executed.publish(executed)
        self._sense()
        self._go_on(attempt)

    def _on_reset(self, request: Message, response: Message) -> Message:
        self._attempt_id, self._prepared, self._running = request.attempt_id, None, None
        self._start = self._now = (max(self._now, self._told) // NS + 2) * NS
        response.start = writers.time(self._start)
        try:
            self._check_robot(request.task)
            scene, retries = (request.task, request.seed), self._config.chunk_retries
            self._prepared = Lockstep(
                self._world, self._profile, *scene, retries, self._full_length
            )
            response.instruction = self._prepared.briefing.instruction
            response.scene_changed = self._prepared.briefing.scene_changed
        except RoboretryError as error:
            response.code = (
                response.BAD_REQUEST if isinstance(error, InputError) else response.FAULT
            )
            response.reason = str(error)
        return response

    def _check_robot(self, task: str) -> None:
        needed = load_profile(profile_name(task, self._settings))
        if len(needed.arms) != len(self._profile.arms):
            raise InputError(
                f"{task} is a task for the robot {needed.name}, and this one is "
                f"{self._profile.name}; start another with: roboretry sim --keep-up --task {task}"
            )

    def _on_attempt(self, message: Message) -> None:
        if message.attempt_id != self._attempt_id:
            self._told = max(self._told, ours.stamp_of(message))
            return
        if message.phase != message.RUNNING:
            self._prepared = self._running = None
        elif self._prepared is not None:
            self._running, self._prepared = self._prepared, None
            self._sense()
            self._go_on(self._running)

    def _on_clearance(self, message: Message) -> None:
        attempt = self._running
        if attempt is None or message.attempt_id != self._attempt_id:
            return
        if message.hold:
            attempt.stop(message.reason)
        elif self._cleared or ours.stamp_of(message) != self._now:
            return
        self._cleared = True
        self._go_on(attempt)

    def _on_chunk(self, message: Message) -> None:
        attempt = self._running
        if attempt is None or not attempt.waiting or not self._cleared:
            return
        if (message.attempt_id, message.chunk) != (self._attempt_id, attempt.chunk):
            return
        try:
            check_layout(message, self._profile)
            attempt.accept(ours.read_action_chunk(message, self._profile))
        except ValueError as error:
            self._endpoint.warn(f"refused chunk {message.chunk}: {error}")
            attempt.refuse(str(error))
            self._go_on(attempt)

    def _sense(self) -> None:
        snapshot = self._world.sense()
        self._now = self._start + round(snapshot.time_s * NS)
        self._drivers.publish(snapshot, self._now)
        self._cleared = not self._paced

    def _go_on(self, attempt: Lockstep) -> None:
        common = {"header": writers.header(self._now), "attempt_id": self._attempt_id}
        if attempt.outcome is not None:
            self._running = None
            outcome, reason = attempt.outcome.value, attempt.reason
            self._verdicts.publish(
                Verdict(**common, outcome=outcome, reason=reason, steps=attempt.steps)
            )
        elif self._cleared and attempt.waiting:
            self._requests.publish(ChunkRequest(**common, chunk=attempt.chunk))
        elif self._cleared:
            self._wake.trigger()


def main() -> None:
    with process("bridge") as endpoint:
        given = Arguments(length="until-success")
        world = open_world(given.settings, given.profile)
        endpoint.serve(BridgeNode(endpoint, world, Drivers(endpoint, given.profile), given).work)


if __name__ == "__main__":
    main()
