"""Ten thousand generated programs behave as they do alone, and their traces are exact."""
from hostile_support import HostileTest


class Hostile(HostileTest):
    def test_many_seeds(self):
        self.check_seeds(range(10_000))
