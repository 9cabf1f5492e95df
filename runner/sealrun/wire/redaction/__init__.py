"""Removes what is private from model traffic and from text. Publishing and replay both use it."""
