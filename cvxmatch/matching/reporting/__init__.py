"""What a solution says about itself: its summary, balance, prices and figures."""
