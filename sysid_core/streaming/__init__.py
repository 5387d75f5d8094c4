"""Echo cancellation as the samples arrive."""
