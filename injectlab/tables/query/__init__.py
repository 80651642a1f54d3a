"""Queries, joins, reports and charts."""
