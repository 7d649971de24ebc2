"""The specification of a study, its plan of training rows and test sets, and the runner."""
