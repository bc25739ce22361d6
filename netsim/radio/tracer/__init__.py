"""A ray tracer for a ground plane, upright prisms and moving boxes."""
