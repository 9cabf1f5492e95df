"""Harbor's task folders."""
