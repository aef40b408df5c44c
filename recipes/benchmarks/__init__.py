"""Each module lists `Row`s: features to time at three sizes, beside a baseline that is timed in the same run."""
