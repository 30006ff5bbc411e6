"""Joint clustering and classification as a risk model."""
