"""Ground truths and samples from them."""
