"""Objects, named by their digests, and the packs that hold them."""
