"""The adaptive method: model-list selection that needs no noise level, basis or threshold."""
