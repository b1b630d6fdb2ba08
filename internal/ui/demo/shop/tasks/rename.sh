for file in lib/money.sh lib/cart.sh; do
	sed s/format_price/money/ "$file" >"$file.new" && mv "$file.new" "$file"
done
