"""Movers: files between folders and SFTP servers, and queries out to files and tables."""
