extends: urban_canyon
description: The paper's forest against the geometric predictor and location alone, with and without pilots.

policies:
  paper: {kind: situational, features: ordered, estimator: forest, target: power, report: all}
  location: {kind: situational, features: location}
  geometric: {kind: situational}
  paper_unconfirmed:
    {kind: situational, features: ordered, estimator: forest, target: power, report: all, confirm: 0, period_ms: 20}
  location_unconfirmed: {kind: situational, features: location, confirm: 0, period_ms: 20}
  geometric_unconfirmed: {kind: situational, confirm: 0, period_ms: 20}
bounds: [ideal_beam]
