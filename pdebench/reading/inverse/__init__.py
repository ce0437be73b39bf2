"""The keys `find` and `data`, and conditions beyond those that the equations take."""
