"""What people call things: spellings, diagnoses, splits and patient data."""
