"""The analyzer, doubts, charts and molecule stacks of an optical assembly."""
