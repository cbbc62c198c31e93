"""The console: pages rendered on the server, on top of the service's operations."""
