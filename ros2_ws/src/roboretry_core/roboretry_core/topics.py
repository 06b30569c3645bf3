"""The names and types of our own ROS interfaces. Sensor topics are named by the robot profile."""

ATTEMPT = "/roboretry/attempt"
SLOTS = "/roboretry/slots"
CHUNK_REQUEST = "/roboretry/chunk_request"
ACTION_CHUNK = "/roboretry/action_chunk"
EXECUTED_ACTION = "/roboretry/executed_action"
VERDICT = "/roboretry/verdict"
ALARM = "/roboretry/alarm"
DIAGNOSIS = "/roboretry/diagnosis"
CLEARANCE = "/roboretry/clearance"
ASSIST = "/roboretry/assist"

SCORES = "/roboretry/scores"
"""diagnostic_msgs/DiagnosticArray: a status for each signal, whose hardware_id is the attempt's."""
TASK = "/roboretry/task"
"""diagnostic_msgs/DiagnosticArray: one status likewise, with the step and whether all is done."""
LIVE_IMAGE = "/roboretry/annotated/image"
KEYFRAME = "/roboretry/annotated/keyframe"
BEV = "/roboretry/annotated/bev"
EXPLANATION = "/roboretry/explanation"
INSTRUCTION = "/roboretry/instruction"

RESET = "/roboretry/reset"
"""A service, roboretry_msgs/srv/Reset."""
RUN_TASK = "/roboretry/run_task"
"""An action, roboretry_msgs/action/RunTask."""
START_ATTEMPT = "/roboretry/start_attempt"
END_ATTEMPT = "/roboretry/end_attempt"
"""Services, std_srvs/srv/Trigger."""
OPERATOR_VERDICT = "/roboretry/operator_verdict"
"""A service, std_srvs/srv/SetBool."""
EDIT_ADVICE = "/roboretry/edit_advice"
"""A service, roboretry_msgs/srv/EditAdvice."""
QUESTION = "/roboretry/question"
"""roboretry_msgs/Question."""
MARK_ATTEMPT = "/roboretry/mark_attempt"
"""A service, roboretry_msgs/srv/MarkAttempt."""
ADVICE = "/roboretry/advice"
"""roboretry_msgs/Diagnosis: a failure and its slot in the operator's words."""
CORRECT_ADVICE = "/roboretry/correct_advice"
"""A service, roboretry_msgs/srv/CorrectAdvice."""
FAILURE_VIEW = "/roboretry/failure_view"
"""roboretry_msgs/FailureView."""
PLAN = "/roboretry/plan"
"""roboretry_msgs/Plan."""
ANSWER_PLAN = "/roboretry/answer_plan"
"""A service, roboretry_msgs/srv/AnswerPlan."""
RUN = "/roboretry/run"
"""roboretry_msgs/RunState."""
TRIALS = "/roboretry/trials"
"""roboretry_msgs/Trials."""
STEER_TRIALS = "/roboretry/steer_trials"
"""A service, roboretry_msgs/srv/SteerTrials."""
CALIBRATION = "/roboretry/calibration"
"""std_msgs/String: `alarms.calibration` for the goals from now on."""

SAFETY = "/roboretry/safety"
"""roboretry_msgs/SafetyState."""
BRIDGE = "/roboretry/bridge_state"
"""roboretry_msgs/BridgeState."""
ARM = "/roboretry/arm"
DISARM = "/roboretry/disarm"
STOP = "/roboretry/stop"
CLEAR_STOP = "/roboretry/clear_stop"
EXPECT_RESET = "/roboretry/expect_reset"
RELEASE = "/roboretry/release"
RELEASE_AND_HOME = "/roboretry/release_and_home"
CONFIRM_RESET = "/roboretry/confirm_reset"
"""A robot bridge's services, std_srvs/srv/Trigger."""
RESET_OVERLAY = "/roboretry/annotated/reset"
"""sensor_msgs/Image: the main camera, blended with the first attempt's opening frame."""
PULSE = "/roboretry/pulse/"
"""std_msgs/Empty, under each node's name. A robot's bridge holds when one stays away."""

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
    CLEARANCE: "roboretry_msgs/msg/Clearance",
    ASSIST: "roboretry_msgs/msg/Assist",
    ADVICE: "roboretry_msgs/msg/Diagnosis",
}
"""The message type on each topic that carries one of our own messages."""
