"""The solver registry and the adapters behind it."""
