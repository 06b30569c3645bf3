# Who says whether an attempt succeeded, once it has ended. With no answer it is `unknown`.
#   simulator: the task's own success check. `robot` takes it as operator, `monitor` as none.
#   service:   your std_srvs/Trigger service, whose `success` is the verdict.
#   task:      the calibration's model of the task. An attempt ends once it is seen to be done.
#   vlm:       the model in the `vlm` section, within its time-outs.
#   operator:  you, at the terminal, in `roboretry console` or by a service; see docs/console.md.
#              Your verdict also ends an attempt that is still running.
#   none:      nobody.
source: simulator
service: /check_success
# Deadlines, in seconds on the monotonic clock.
service_s: 10
operator_s: 300
