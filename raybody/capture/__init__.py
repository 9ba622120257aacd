"""How a body is photographed."""
