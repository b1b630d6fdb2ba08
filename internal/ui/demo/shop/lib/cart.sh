cart_total() {
	sum=0
	for price; do sum=$((sum + price)); done
	format_price "$sum"
}
