"""The classic neural readers in one framework."""
