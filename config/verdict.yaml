# Who says whether an attempt succeeded, once it has ended. With no answer it is `unknown`.
#   simulator: the task's own success check. Beside a real robot there is none.
#   service:   your std_srvs/Trigger service, whose `success` is the verdict.
#   vlm:       the model in the `vlm` section, within its time-outs.
#   operator:  you, at the terminal or by the std_srvs/SetBool service /roboretry/operator_verdict.
#   none:      nobody.
source: simulator
service: /check_success
# Deadlines, in seconds on the monotonic clock.
service_s: 10
operator_s: 300
