"""Each table of a report, built once as data. `model` says what a table is, and `sections` lists them."""
