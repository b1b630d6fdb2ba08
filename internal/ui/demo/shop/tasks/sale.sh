echo 'sale_price() { with_tax "$(discount "$1" 50)"; }' >lib/sale.sh
echo 'expect 600 sale_price 1000' >tests/sale.sh
