"""Image networks whose published weights can be loaded."""
