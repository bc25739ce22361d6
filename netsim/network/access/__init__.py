"""Which RSU serves a vehicle: visits, association and handover."""
