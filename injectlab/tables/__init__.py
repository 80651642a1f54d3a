"""Work on frames: loading, derived columns, joins, reports and the SQL guard."""
