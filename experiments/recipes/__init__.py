"""The runs behind the manual's tables. Each module has `RECIPES`: for each recipe, its rows' overrides."""
