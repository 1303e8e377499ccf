"""A request in, a response or a failure out. It knows nothing of queues or outputs."""
