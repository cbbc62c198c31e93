"""The child processes that touch media: no credentials, and limits on memory and time."""
