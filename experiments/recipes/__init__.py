"""The runs behind the manual's tables. Each module has `RECIPES`: for each recipe, its rows' overrides."""

GLOVE, FIXED_GLOVE = (f"embedding={name} embedding.dimensions=50" for name in ("glove", "fixed_glove"))
