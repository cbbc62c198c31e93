"""From a spec, probed facts and their analysis to a plan. Pure."""
