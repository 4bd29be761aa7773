"""How each step would have done in past weeks."""
