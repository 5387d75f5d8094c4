"""From two raw signals to a prepared recording, and the check of a result against it."""
