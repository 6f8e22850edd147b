"""A durable, searchable collection of analysed videos and the decisions made on them."""
