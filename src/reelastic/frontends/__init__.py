"""The APIs. Each translates its requests to a `JobSpec`, and renders a `JobResult`."""
