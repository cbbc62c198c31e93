"""The API's operations. Each takes the context and a request whose shape has been checked."""
