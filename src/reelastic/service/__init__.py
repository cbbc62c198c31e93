"""One function per operation: rules, then one transaction."""
