"""One run on several machines: shards, and Dask clusters."""
