"""All policies on all cases."""
