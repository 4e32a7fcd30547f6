"""The rules that a table's rows keep: their kinds, their text, and the search for them."""
