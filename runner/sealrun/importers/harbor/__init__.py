"""Write Harbor's task folders as a study, and name what cannot be carried over.

SOURCE is a Harbor task's folder, or a folder of them.
"""
