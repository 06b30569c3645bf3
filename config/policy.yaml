# A file from `roboretry train policy`, or null for the shipped weights.
weights: null
# Of action-token sampling. Every condition shares the one that was best for blind retry on
# development seeds; see docs/results.md.
temperature: 1.0
