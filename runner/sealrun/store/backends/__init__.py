"""The places that can hold a store: a folder, or an S3 bucket."""
