"""The paper on learning the beamwidth and the alignment interval."""
