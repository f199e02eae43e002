"""One module per table of an analysis file.

A module here has `Settings`, the table's schema, and `perform(settings, state)`. Adding a module adds a table.
"""
