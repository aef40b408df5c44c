"""The PoseIRM paper's lifter."""
