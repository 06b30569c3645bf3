# A file from `roboretry train policy`, or null for the shipped weights.
weights: null
# Of action-token sampling. This is the best one for blind retry, and every condition shares it.
temperature: 0.7
