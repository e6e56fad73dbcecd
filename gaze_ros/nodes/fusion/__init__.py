"""fusion_node."""
