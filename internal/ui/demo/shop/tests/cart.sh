expect 12.50 cart_total 1000 250
