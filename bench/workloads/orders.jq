# Builds records, sends them through JSON text, and groups them.
[range(150000) | {id: ., customer: "customer-\(. % 1000)", items: [range(. % 5) | {sku: "sku-\(.)"}]}]
| tojson | fromjson
| group_by(.customer)
| map({customer: .[0].customer, items: (map(.items | length) | add)})
| length
