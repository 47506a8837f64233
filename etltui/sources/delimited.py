from etltui.sources.preview import first_header

__all__ = ["first_header"]
