"""Networks, with their derivatives in closed form."""
