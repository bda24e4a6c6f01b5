"""Label city-scale point clouds in your own words."""
