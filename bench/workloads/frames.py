"""A pandas job: parses a table, joins it with another and sums it up. Its argument is the number of rows."""
import io
import sys

import pandas


def load(rows):
    text = "".join(f"{row},customer-{row % 5000},{row % 97}.5\n" for row in range(rows))
    return pandas.read_csv(io.StringIO(text), names=["order", "customer", "price"])


def enrich(orders):
    names = [f"customer-{number}" for number in range(5000)]
    customers = pandas.DataFrame({"customer": names, "region": [name[-1] for name in names]})
    joined = orders.merge(customers, on="customer")
    joined["label"] = joined["order"].map(lambda order: f"order {order}")
    return joined


orders = load(int(sys.argv[1]))
print(enrich(orders).groupby("region")["price"].sum().sum())
