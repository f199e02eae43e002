"""One module per command, with `add_arguments(parser)` and `run(**options)`. Its docstring is its help."""
