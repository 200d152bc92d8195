"""Reading files: archives, records, and the user's own files."""
