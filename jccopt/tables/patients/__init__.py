"""Who the patient of each row is, and which columns only name them."""
