"""MemTrace's stream and file formats, written apart from memreel's own code so that each checks the other."""
import io
import random
import struct
from collections import Counter, namedtuple

BEGIN, END, MODULES, MARK = 1, 2, 3, 4
RESERVE, RELEASE, COMMIT, DECOMMIT = 10, 11, 12, 13
CREATE, DESTROY, ADD_CORE, REMOVE_CORE, ALLOCATE, REALLOCATE, FREE = range(18, 25)
BODIES = {10: "QQi", 11: "Qq", 12: "QQ", 13: "QQ", 18: "Qi", 19: "Qq", 20: "QQQ", 21: "QQQ"}
BODIES |= {22: "IQQ", 23: "IQQQq", 24: "IQq"}
HEADER = struct.Struct("<iidiii")
MAGIC_V0 = 0xFBFAE11C


def number(value):
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F)
        value >>= 7
    return bytes(groups) + bytes([value | 0x80])


class Stream:
    """What a client sends. Each event comes one tick after the last."""

    def __init__(self, platform="Linux", anchor=0, ticks_per_second=1_000_000):
        self.bytes = bytearray()
        self.ticks = 0
        self.strings = {}
        self.stacks = {}
        self.event(BEGIN, 0xBFAF0003, platform, 8, ticks_per_second, anchor)
        self.event(CREATE, 0, "CRT Heap")

    def _refer(self, table, key, definition):
        is_new = key not in table
        self.bytes += number(table.setdefault(key, len(table))) + (definition() if is_new else b"")

    def _field(self, value):
        if isinstance(value, str):
            self._refer(self.strings, value, lambda: number(len(value.encode())) + value.encode())
        else:
            self.bytes += number(value)

    def event(self, code, *fields, stack=(0x1001,), scope=(0,)):
        self.ticks += 1
        for value in (code, *scope, self.ticks):
            self._field(value)
        self._refer(self.stacks, tuple(stack), lambda: b"".join(map(number, (len(stack), *stack))))
        for value in fields:
            self._field(value)
        return self

    def modules(self, *modules):
        return self.event(MODULES, *(field for module in modules for field in (1, *module)), 0)

    def end(self):
        return bytes(self.event(END).bytes)


def random_stream(seed, events):
    """Returns a stream that has not ended, and its live bytes by heap."""
    generator = random.Random(seed)
    names = ["CRT Heap", "Level", "Audio"]
    stream = Stream().event(CREATE, 1, names[1]).event(CREATE, 2, names[2])
    live = {}
    for _ in range(events):
        block = generator.randrange(3), 16 * generator.randrange(1, 200)
        stack = [generator.randrange(1, 4) << 12 for _ in range(generator.randrange(4))]
        if block in live:
            stream.event(FREE, *block, stack=stack)
            del live[block]
        else:
            live[block] = generator.randrange(1, 1 << 20)
            stream.event(ALLOCATE, *block, live[block], stack=stack, scope=(1, f"asset{block[1] % 7}.dds"))
    totals = Counter()
    for (heap, _), size in live.items():
        totals[names[heap]] += size
    return stream, dict(totals)


Record = namedtuple("Record", "offset code back seconds scope_kind scope_text stack body")


class File:
    """A V4 .mtrace file, with every table index replaced by what it stands for."""

    def __init__(self, data):
        self.data = data
        self.strings_at, self.stacks_at = struct.unpack_from("<qq", data)
        self._read_footer()
        self.records = []
        offset = 16
        while offset < self.records_end:
            code, back, seconds, kind, text, stack = HEADER.unpack_from(data, offset)
            body = struct.unpack_from("<" + BODIES[code], data, offset + HEADER.size)
            if code in (RESERVE, CREATE):
                body = (*body[:-1], self._string(body[-1]))
            text = self._string(text) if kind else text
            self.records.append(Record(offset, code, back, seconds, kind, text, self._stack(stack), body))
            offset += HEADER.size + struct.calcsize("<" + BODIES[code])
        assert offset == self.records_end, "the records do not end where the footer says"

    def _entry(self, table, index):
        assert 0 <= index < struct.unpack_from("<I", self.data, table)[0] // 8, f"bad index {index}"
        offset, length = struct.unpack_from("<Ii", self.data, table + 8 * index)
        return table + offset, length

    def _string(self, index):
        offset, length = self._entry(self.strings_at, index)
        return self.data[offset:][:length].decode()

    def _stack(self, index):
        offset, length = self._entry(self.stacks_at, index)
        return struct.unpack_from(f"<{length}Q", self.data, offset)

    def _read_footer(self):
        footer = io.BytesIO(self.data)
        self.footer_at = footer.seek(struct.unpack("<q", self.data[-8:])[0])

        def field(kind):
            if kind != "s":
                return struct.unpack("<" + kind, footer.read(struct.calcsize("<" + kind)))[0]
            length = shift = 0
            while (byte := footer.read(1)[0]) >= 0x80:
                length, shift = length | (byte & 0x7F) << shift, shift + 7
            return footer.read(length | byte << shift).decode()

        def items(kinds):
            return [tuple(map(field, kinds)) for _ in range(field("i"))]

        magic, self.platform, self.pointer_size, _, _, _, self.last_ticks = map(field, "IsiqqsQ")
        assert magic == MAGIC_V0 + 4
        self.ticks_per_second = field("Q")
        self.records_end_at = footer.tell()
        self.records_end = field("q")
        self.modules, self.marks, self.addresses = items("sQQ"), items("sQ"), items("Q")
        self.symbols = {address: symbol for address, *symbol in items("Qsis")}
        self.footer_ends = {0: footer.tell()}
        self.anchor = field("Q")
        self.footer_ends[1] = footer.tell()
        self.executable, self.warning_count = field("s"), field("i")
        self.footer_ends[2] = self.footer_ends[3] = footer.tell()
        self.warnings = items("s")
        assert footer.tell() == len(self.data) - 8

    def as_version(self, version):
        """The bytes of the same file in V0 to V3. Origins, which only MemTrace reads, are not adjusted."""
        records = bytearray()
        back = 16
        for record in self.records:
            size = HEADER.size + struct.calcsize("<" + BODIES[record.code])
            data = bytearray(self.data[slice(record.offset, record.offset + size)])
            if version < 3 and record.code >= ALLOCATE:
                del data[28:32]
            struct.pack_into("<i", data, 4, back)
            records += data
            back = len(data)
        shrunk = self.records_end - 16 - len(records)
        footer = bytearray(self.data[slice(self.footer_at, self.footer_ends[version])])
        struct.pack_into("<I", footer, 0, MAGIC_V0 + version)
        struct.pack_into("<q", footer, self.records_end_at - self.footer_at, self.records_end - shrunk)
        start = struct.pack("<qq", self.strings_at - shrunk, self.stacks_at - shrunk)
        tables = self.data[slice(self.records_end, self.footer_at)]
        return start + records + tables + footer + struct.pack("<q", self.footer_at - shrunk)

    def replay(self):
        """Checks all that MemTrace relies on, and returns the live bytes by heap name at the end."""
        heaps, cores, blocks, reserved = {}, Counter(), {}, {}
        previous = Record(0, 0, 0, 0.0, 0, 0, (), ())
        listed = {address for address, in self.addresses}
        for record in self.records:
            offset, code, body = record.offset, record.code, record.body
            assert record.back == offset - previous.offset and record.seconds >= previous.seconds, record
            assert record.stack and listed.issuperset(record.stack), record
            if code in (REALLOCATE, FREE):
                assert blocks.pop(body[:2])[0] == body[-1], record
            if code in (ALLOCATE, REALLOCATE):
                address, size = body[1:3] if code == ALLOCATE else body[2:4]
                assert address and body[0] in heaps and (body[0], address) not in blocks, record
                blocks[body[0], address] = offset, size
            elif code == CREATE:
                assert heaps.setdefault(body[0], (offset, body[1]))[0] == offset, record
            elif code == DESTROY:
                assert heaps.pop(body[0])[0] == body[1] and all(key[0] != body[0] for key in blocks), record
            elif code in (ADD_CORE, REMOVE_CORE):
                cores[body] += 1 if code == ADD_CORE else -1
                assert body[0] in heaps and cores[body] >= 0, record
            elif code == RESERVE:
                assert reserved.setdefault(body[0], offset) == offset, record
            elif code == RELEASE:
                assert reserved.pop(body[0]) == body[1], record
            previous = record
        assert previous.seconds <= self.last_ticks / self.ticks_per_second
        totals = Counter()
        for (heap, _), (_, size) in blocks.items():
            totals[heaps[heap][1]] += size
        return dict(totals)
