"""The systems: one short file each, composing the parts below."""
