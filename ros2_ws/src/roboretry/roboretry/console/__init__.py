"""A person in charge: terminal prompts, the live page and the annotation tool. No ROS is here."""
