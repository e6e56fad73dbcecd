"""attention_node."""
