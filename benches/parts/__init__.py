"""Each part yields figures, and fails if the agent did not do the work that it was given."""
