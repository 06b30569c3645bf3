# A finished attempt, as RunTask reports it.

string attempt_id
uint32 index
# As in Verdict.
string outcome
string reason
uint32 slot_count
Failure[<=1] failure
