"""From a job's settings to a `JobSpec`. Each module has the rules for the shapes that it reads."""
