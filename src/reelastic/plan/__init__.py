"""From a request and probed facts to a plan. Pure."""
