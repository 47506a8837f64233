"""Database sources. SQLAlchemy and the drivers are imported only by `connect`, when a task first needs them."""
