"""What the front ends and the console share: rights, keys, jobs, files and metrics."""
