goal: Get the shop ready for its first sale
forbidden_artifacts: [ci/]
required_outputs: [CHANGELOG.md]
validate: sh test.sh

# Each worker here is a shell command. Leave out `run`, and an agent does the goal.
workers:
  - id: survey
    archetype: explorer
    goal: Find where prices are formatted
    run: |
      files=$(grep -l format_price lib/*.sh | xargs)
      echo "{\"type\": \"ready\", \"summary\": \"prices are formatted in $files\"}" >>"$ORCH_REPORT"

  - id: discount
    goal: Add discounts
    run: sh tasks/discount.sh
    allowed_artifacts: [lib/discount.sh, tests/discount.sh]
    verification: sh test.sh
  - id: tax
    goal: Add sales tax
    run: sh tasks/tax.sh
    allowed_artifacts: [lib/tax.sh, tests/tax.sh]
    verification: sh test.sh
  - id: sale
    goal: Add the half-price sale
    depends_on: [discount, tax]
    run: sh tasks/sale.sh
    allowed_artifacts: [lib/sale.sh, tests/sale.sh]
    verification: sh test.sh
  - id: rename
    goal: Rename format_price to money
    run: sh tasks/rename.sh
    allowed_artifacts: [lib/money.sh, lib/cart.sh]
    verification: sh test.sh

  # Passes its own tests, but calls the function that `rename` takes away.
  - id: receipt
    goal: Print receipts
    run: sh tasks/receipt.sh
    allowed_artifacts: [lib/receipt.sh, tests/receipt.sh]
    verification: sh test.sh

  # Also edits the deploy script, which is forbidden.
  - id: shipping
    goal: Charge for shipping
    run: sh tasks/shipping.sh
    allowed_artifacts: [lib/shipping.sh]

  # These two change the same line.
  - id: euros
    goal: Sell in euros
    run: echo currency=EUR >config/shop.conf
    allowed_artifacts: [config/]
  - id: pounds
    goal: Sell in pounds
    run: echo currency=GBP >config/shop.conf
    allowed_artifacts: [config/]

  - id: audit
    archetype: validator
    goal: Check that the deploy script still waits for the tests
    run: grep -q 'once the tests have passed' ci/deploy.sh

  - id: changelog
    archetype: synthesizer
    goal: Write the changelog
    run: sh tasks/changelog.sh
    allowed_artifacts: [CHANGELOG.md]
