"""The compiled inner loops. Each public function takes and returns plain NumPy arrays."""
