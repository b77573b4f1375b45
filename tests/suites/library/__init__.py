"""A small host with the kinds of model that evalsite lacks. `cases` runs in it."""
