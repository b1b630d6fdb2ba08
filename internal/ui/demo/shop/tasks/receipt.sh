echo 'receipt_line() { echo "$1 $(format_price "$2")"; }' >lib/receipt.sh
echo "expect 'tea 3.20' receipt_line tea 320" >tests/receipt.sh
