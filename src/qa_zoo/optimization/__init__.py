"""The one optimisation step, whichever way it is run."""
