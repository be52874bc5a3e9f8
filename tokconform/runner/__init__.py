"""Plan and evaluate checks in this process. Every front end uses this package."""
