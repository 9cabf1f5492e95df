"""The rules that find credentials in text. Publications rest on them, so a released rule never changes."""
