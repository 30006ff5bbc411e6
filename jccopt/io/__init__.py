"""Tables, configuration, instance and model files."""
