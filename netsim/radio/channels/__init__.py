"""Channel models, which give the paths between an RSU and its vehicles."""
