# default: fast optical flow, extra keyframes at gripper and stall events, the depth camera.
# paper:   KITE as published, which downloads its detector and depth model.
preset: default

# How keyframes are chosen: motion, or uniform (the paper's ablation).
selection: motion
# How many, from 1 to 64. With motion, the default preset adds up to four more, at the failure and
# at events.
keyframes: 8
# Draw a pseudo-BEV for each keyframe. false is the paper's other ablation.
bev: true

# auto, none, embedded, or a GroundingDINO, OWL-ViT or OWLv2 model's hub name or folder, such as
# IDEA-Research/grounding-dino-tiny. auto is embedded for the simulator and otherwise none.
detector: auto
# The lowest score that a detector model may report. null suits the model's family: 0.35 for
# GroundingDINO, 0.1 for OWL-ViT and 0.15 for OWLv2.
detector_threshold: null
# For frames with no depth camera: auto, none, or a Depth-Anything's or DPT's hub name or folder.
# auto is Depth-Anything-V2-Small beside a detector model and otherwise none.
depth_model: auto
