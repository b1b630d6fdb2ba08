echo 'discount() { echo $(($1 * (100 - $2) / 100)); }' >lib/discount.sh
echo 'expect 900 discount 1000 10' >tests/discount.sh
