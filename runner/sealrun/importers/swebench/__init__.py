"""Write SWE-bench's instances as a study, each judged by its named tests.

SOURCE is a JSON, JSON Lines or Parquet file of instances, or a folder of SWE-bench's task folders.
"""
