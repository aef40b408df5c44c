"""What every lifter shares."""
