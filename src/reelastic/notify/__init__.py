"""Job notifications: the message, and its delivery."""
