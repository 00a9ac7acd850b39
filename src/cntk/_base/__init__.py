"""What every other part builds on: types, axes, counters and small tools."""
