"""Features, predictors, value tables and model files. Arrays in, arrays out."""
