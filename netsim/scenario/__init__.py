"""YAML to validated, frozen settings, and from those to a timeline."""
