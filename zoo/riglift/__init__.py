"""The flagship lifter: a learned sketch, bundle adjustment, and learned triangulation."""
