"""Pages for people to read and print: a validation, and a case."""
