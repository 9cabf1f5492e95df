"""The study of memory with a real model, which `nox -s real_model` runs on a CPU."""
