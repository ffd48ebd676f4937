"""The likelihood of outlines, and the priors on the particles behind them."""
