"""The part of `import commits` that needs an engine or a model."""
