"""The HTTP API: routes, signatures, throttling and the one error boundary."""
