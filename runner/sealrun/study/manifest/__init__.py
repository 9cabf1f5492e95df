"""The sections of study.yaml. Each module has the keys of one section, and the rules that they obey."""
