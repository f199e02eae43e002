"""A module per family of file formats, each with `read(file) -> Table`."""
