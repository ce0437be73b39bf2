"""Solutions to records: scoring, timing, storage and verdicts."""
