"""Order, strands and gaps on a chromosome: `arrangement` finds them, `support` scores them."""
