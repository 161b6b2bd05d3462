"""How much work is coming, and the capacity that the rules of thumb ask for."""
