"""A few generated programs behave as they do alone, and their traces are exact."""
from hostile_support import HostileTest


class Hostile(HostileTest):
    def test_first_seeds(self):
        self.check_seeds(range(60))
