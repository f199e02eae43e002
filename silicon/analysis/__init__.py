"""The public verbs, and analysis files that chain them."""
