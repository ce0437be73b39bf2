"""Networks that take the parameters of a family as inputs."""
