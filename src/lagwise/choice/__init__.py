"""How `discover` chooses among the models."""
