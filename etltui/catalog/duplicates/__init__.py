"""The duplicate finder: which entities are probably one thing, how sure that is, and why."""

from etltui.catalog.duplicates.groups import Group, find_groups
from etltui.catalog.duplicates.pairs import find_pairs

__all__ = ["Group", "find_groups", "find_pairs"]
