"""One function for each operation: rights, rules, then one transaction."""
