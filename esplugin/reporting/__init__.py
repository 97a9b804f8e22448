"""Reports on served traffic, the inspector's overview, and Kibana objects."""
