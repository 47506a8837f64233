"""Where rows come from, and how their text becomes typed values."""
