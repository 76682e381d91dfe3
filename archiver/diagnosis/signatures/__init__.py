"""Step two: says what each error means, by a table of signatures, and picks the one that a log ends on."""
