"""Everything that sacct prints: delimited text, fixed-width text and JSON."""
