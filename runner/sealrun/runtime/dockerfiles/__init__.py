"""Builds a study's Dockerfile as `docker build` would."""
