"""Configuration, instance, result and model files, and safe writes."""
