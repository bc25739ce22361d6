"""The paper on beam prediction from situational awareness."""
