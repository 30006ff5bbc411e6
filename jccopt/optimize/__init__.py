"""The methods that solve JCC and the sparse SVM, on whichever solver is chosen."""
