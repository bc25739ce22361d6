"""Ready-made experiments: the papers, data sets and the leaderboard."""
