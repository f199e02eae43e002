"""One module per section, with its place in the report, `ORDER`, and `build(result)`.

`build` gives None where the result has nothing for that section. Adding a module adds a section.
"""
