"""Looking at data and at results."""
