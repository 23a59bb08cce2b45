"""Checks models of the lock-free protocols under the C++ memory model, with Relacy."""
from support import ROOT, MemreelTest


class Protocols(MemreelTest):
    def test_each_holds_and_needs_its_memory_orders(self):
        # Relacy switches stacks by longjmp, which a fortified libc forbids.
        self.shell(f"g++ -std=c++17 -O1 -U_FORTIFY_SOURCE '{ROOT}/tests/protocols/models.cpp' -o models")
        print(self.shell("./models >&2").stderr)
