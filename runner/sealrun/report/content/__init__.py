"""What a report says: its sentences, tables and charts, in no one format."""
