"""What can still be done with a synthetic sample that is off: diagnose it, repair it, and correct its estimates."""
