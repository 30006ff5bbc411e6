"""The risk models. Each method has a folder with its estimator, its fitted record and its explanation."""
