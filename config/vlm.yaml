# An OpenAI-compatible server's URL (ending in /v1), or a transformers model's hub name or folder.
# With null, no model is asked. A server's key comes from ROBORETRY_VLM_API_KEY, never from here.
source: null
# The model's name on the server. Not needed if the server offers only one.
model: null
# A LoRA adapter for a transformers model, such as `roboretry robofac tune` writes.
adapter: null
# What to ask about each attempt. Also: plan, task_identification, task_planning,
# failure_locating, failure_explanation, high_level_correction and low_level_correction.
topics: [failure_detection, failure_identification, localization, narrative, advice]
# Give the `advice` prompt the measured failure time, so that the model does not search for one.
fixed_frame: false
# Evenly spaced frames that stand for the video in the `advice` prompt.
advice_frames: 16
# Always send one storyboard in place of separate images. For servers with a small context.
one_image: false
# For an answer. A model that turns out to think first gets 4,096 more.
max_tokens: 400
# For each reply.
timeout_s: 300
# Load a transformers model in 4 bits (NF4).
four_bit: false
