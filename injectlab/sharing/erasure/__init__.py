"""Taking rows out of every version of a table, and out of all that was derived from them."""
