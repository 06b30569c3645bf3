# One goal of a series, with all its attempts, once it has ended.

# From 1.
uint32 number
string run_id
string instruction
# As in RunTask's result.
string outcome
string reason
# How many attempts counted against the budget.
uint32 attempts
# The report's file, once it is written, or else why there will be none.
string report
string no_report
