"""The names and types of our own ROS interfaces. Sensor topics are named by the robot profile."""

ATTEMPT = "/roboretry/attempt"
SLOTS = "/roboretry/slots"
CHUNK_REQUEST = "/roboretry/chunk_request"
ACTION_CHUNK = "/roboretry/action_chunk"
EXECUTED_ACTION = "/roboretry/executed_action"
VERDICT = "/roboretry/verdict"
ALARM = "/roboretry/alarm"
DIAGNOSIS = "/roboretry/diagnosis"

RESET = "/roboretry/reset"
"""A service, roboretry_msgs/srv/Reset."""
RUN_TASK = "/roboretry/run_task"
"""An action, roboretry_msgs/action/RunTask."""

CLOCK = "/clock"
TF = "/tf"
TF_STATIC = "/tf_static"
DIAGNOSTICS = "/diagnostics"

TYPES = {
    ATTEMPT: "roboretry_msgs/msg/AttemptState",
    SLOTS: "roboretry_msgs/msg/Slots",
    CHUNK_REQUEST: "roboretry_msgs/msg/ChunkRequest",
    ACTION_CHUNK: "roboretry_msgs/msg/ActionChunk",
    EXECUTED_ACTION: "roboretry_msgs/msg/ExecutedAction",
    VERDICT: "roboretry_msgs/msg/Verdict",
    ALARM: "roboretry_msgs/msg/Alarm",
    DIAGNOSIS: "roboretry_msgs/msg/Diagnosis",
}
"""The message type on each of our topics."""
