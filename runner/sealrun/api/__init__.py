"""Every operation of sealrun."""

from sealrun.api.bundle import Bundle, Row, open_bundle

__all__ = ["Bundle", "Row", "open_bundle"]
