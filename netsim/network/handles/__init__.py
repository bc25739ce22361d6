"""What a policy touches: its contract, and its views of links, RSUs and vehicles."""
