"""Looking at data and at results: inspection, comparison, pages and the W&B dashboard."""
