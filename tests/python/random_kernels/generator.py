"""Writes the text of a random kernel. Every loop ends, and no scalar division is by zero."""

import contextlib
import random

LANE_TYPES = {"Float32": 64, "Int32": 64, "Float16": 128, "Int16": 128}
INPUT_ROWS = 4
_MASK_TYPES = {64: "Int32", 128: "Int16"}
_SCALAR_TYPES = ("Int32", "Int32", "Int32", "Int64", "Int8", "UInt8", "UInt32")
_TESTS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_PATTERNS = ("ALL", "ALLF", "VL3", "VL32", "M3", "M4", "H", "Q")
_ROUNDINGS = ("CAST_ROUND", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC")
_DEEPEST = 3


class Generator:
    """A variable's kind is ("scalar", type), ("register", type) or ("mask", lanes)."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = []
        self.indent = 2
        self.names = 0
        self.readable = {"a": ("scalar", "Int32"), "b": ("scalar", "Int32")}
        self.writable = []
        self.lane_types = []
        self.output_sizes = {**LANE_TYPES, "record": 0}

    # Expressions

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def variable(self, kind):
        names = [name for name, has in self.readable.items() if has == kind]
        return self.rng.choice(names) if names else None

    def scalar(self, dtype="Int32", depth=1):
        if depth == 0:
            if self.chance(0.15):
                return f"tla.{dtype}({self.rng.randint(0 if dtype[0] == 'U' else -9, 40)})"
            source = dtype if self.chance(0.8) else self.pick(*_SCALAR_TYPES)
            name = self.variable(("scalar", source)) or self.variable(("scalar", "Int32"))
            return name if self.readable[name][1] == dtype else f"{name}.to(tla.{dtype})"
        a, b = (self.scalar(dtype, self.rng.randrange(depth)) for _ in "ab")
        form = self.pick("ring", "ring", "ring", "divide", "shift", "extreme", "choose")
        if form == "divide":
            return f"({a} {self.pick('//', '%')} {b} if {b} != tla.{dtype}(0) else {a})"
        if form == "shift":
            return f"({a} {self.pick('<<', '>>')} ({b} & tla.{dtype}(7)))"
        if form == "extreme":
            return f"{self.pick('min', 'max')}({a}, {b})"
        if form == "choose":
            return f"({a} if {self.condition(0)} else {b})"
        return f"({a} {self.pick(*'+-*&|^+')} {b})"

    def condition(self, depth=1):
        if depth and self.chance(0.3):
            return f"({self.condition(0)} {self.pick('and', 'or', 'and not')} {self.condition(0)})"
        dtype = self.pick(*_SCALAR_TYPES)
        return f"{self.scalar(dtype, depth)} {self.pick(*_TESTS.values())} {self.scalar(dtype, 0)}"

    def load(self, dtype):
        row = f"({self.scalar(depth=0)} & {INPUT_ROWS - 1})" if self.chance(0.3) else None
        start = f"{row or self.rng.randrange(INPUT_ROWS)} * {LANE_TYPES[dtype]}"
        return f"{self.tile(f'in_{dtype}', start, LANE_TYPES[dtype])}.load()"

    def tile(self, tensor, start, count):
        return f"tile({tensor}, {start}, {count})"

    def lane_scalar(self, dtype):
        if self.chance(0.5):
            return str(self.rng.randint(-3, 9) / 2 if dtype[0] == "F" else self.rng.randint(-3, 9))
        return f"({self.scalar(depth=0)} & 15).to(tla.{dtype})"

    def optional_mask(self, dtype):
        return f", mask={self.mask(LANE_TYPES[dtype], 0)}" if self.chance(0.25) else ""

    def cast(self, dtype, depth):
        source = self.pick(*(name for name in self.lane_types if name != dtype))
        fields = (
            f"tla.params.RegSlot.{self.pick('ZERO', 'ONE')}, "
            f"tla.params.SatMode.{self.pick('SAT', 'NOSAT')}, "
            f"tla.params.RoundMode.{self.pick(*_ROUNDINGS)}"
        )
        value, mask = self.register(source, depth - 1), self.optional_mask(source)
        return f"{value}.to(tla.{dtype}, tla.params.CastParams({fields}){mask})"

    def register(self, dtype, depth=1):
        if depth == 0:
            return (self.chance(0.9) and self.variable(("register", dtype))) or self.load(dtype)
        a, b = (self.register(dtype, self.rng.randrange(depth)) for _ in "ab")
        form = self.pick(*["binary"] * 6, "scalar", "scalar", "cast", "cast", "where", "other")
        if form == "cast":
            return self.cast(dtype, depth)
        if form == "where":
            return f"tla.where({self.mask(LANE_TYPES[dtype], depth - 1)}, {a}, {b})"
        if form == "other":
            return self.rare_register(dtype, a)
        names = ["add", "add", "sub", "sub", "mul", "min", "max"]
        if form == "scalar":
            b = self.lane_scalar(dtype)
        elif dtype[0] == "I":
            names += ["bitwise_xor", "bitwise_or", "bitwise_and"]
        return f"tla.{self.pick(*names)}({a}, {b}{self.optional_mask(dtype)})"

    def rare_register(self, dtype, a):
        mask = self.mask(LANE_TYPES[dtype], 0)
        forms = [f"tla.neg({a}, mask={mask})", f"tla.squeeze({a}, {mask})"]
        forms += [f"tla.full({self.lane_scalar(dtype)}, tla.{dtype})"]
        if dtype != "Int16":
            forms += [f"tla.full({a}.reduce(tla.ReductionOp.ADD, mask={mask}), tla.{dtype})"]
        if dtype[0] == "I":
            forms += [f"tla.arange({self.lane_scalar(dtype)}, dtype=tla.{dtype})"]
            forms += [f"tla.shift_{self.pick('left', 'right')}({a}, {self.rng.randrange(6)})"]
        return self.pick(*forms)

    def mask(self, lanes, depth=1):
        dtype = self.pick(*(name for name in self.lane_types if LANE_TYPES[name] == lanes))
        if depth == 0 and (name := self.variable(("mask", lanes))):
            return name
        form = self.pick("cmp", "cmp", "logic", "tail", "pattern") if depth else "pattern"
        if form == "cmp":
            b = self.register(dtype, 0) if self.chance(0.7) else self.lane_scalar(dtype)
            a, test = self.register(dtype, 0), self.pick(*_TESTS)
            return f'tla.cmp({a}, {b}, "{test}"{self.optional_mask(dtype)})'
        if form == "logic":
            name = self.pick("and", "or", "xor", "not")
            operands = [self.mask(lanes, 0) for _ in range(1 if name == "not" else 2)]
            return f"tla.bitwise_{name}({', '.join(operands)}{self.optional_mask(dtype)})"
        if form == "tail":
            return f"tla.update_mask({self.scalar(depth=0)} % 200, tla.{dtype})[0]"
        return f"tla.create_mask(pattern=tla.mask.{self.pick(*_PATTERNS)}, dtype=tla.{dtype})"

    def value(self, kind, depth=1):
        return getattr(self, kind[0])(kind[1], depth)

    # Statements

    def write(self, line):
        self.lines.append("    " * self.indent + line)

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextlib.contextmanager
    def block(self, header):
        self.write(header)
        outer = dict(self.readable), list(self.writable), self.lane_types
        self.indent += 1
        yield
        self.indent -= 1
        self.readable, self.writable, self.lane_types = outer

    def declare(self, kind, value=None):
        name = self.fresh(kind[0][0])
        self.write(f"{name} = {value or self.value(kind)}")
        self.readable[name] = kind
        self.writable.append(name)

    def assign(self):
        name = self.rng.choice(self.writable)
        self.write(f"{name} = {self.value(self.readable[name], self.pick(0, 1, 1, 1, 1, 2))}")

    def permute(self):
        kind = self.readable[self.rng.choice(self.writable)]
        alike = [name for name in self.writable if self.readable[name] == kind]
        names = self.rng.sample(alike, min(len(alike), self.pick(2, 2, 3)))
        values = ", ".join([*names[1:], names[0] if self.chance(0.6) else self.value(kind)])
        if kind[0] == "register" and len(names) == 2 and self.chance(0.4):
            values = f"tla.{self.pick('interleave', 'deinterleave')}({values})"
        self.write(f"{', '.join(names)} = {values}")

    def branch(self, depth):
        with self.block(f"if {self.condition()}:"):
            self.statements(depth + 1)
        for header in (f"elif {self.condition()}:", "else:"):
            if self.chance(0.6 if header == "else:" else 0.15):
                with self.block(header):
                    self.statements(depth + 1)

    def for_loop(self, depth):
        low = self.pick(f"{self.scalar(depth=0)} % 2", 0, -1)
        high = self.pick(f"({self.scalar(depth=0)} & 3) + 1", 3, 0)
        step = self.pick(1, 2, f"(({self.scalar(depth=0)} & 1) + 1)")
        bounds = f"{high}, {low}, {step} * -1" if self.chance(0.4) else f"{low}, {high}, {step}"
        index = self.fresh("i")
        with self.block(f"for {index} in tla.range({bounds}):"):
            self.readable[index] = ("scalar", "Int32")
            self.statements(depth + 1)

    def while_loop(self, depth):
        rounds = self.fresh("w")
        self.write(f"{rounds} = tla.Int32(0)")
        self.readable[rounds] = ("scalar", "Int32")
        goes_on = f" and ({rounds} < 1 or {self.condition()})" * self.chance(0.6)
        with self.block(f"while {rounds} < {self.rng.randint(1, 3)}{goes_on}:"):
            self.statements(depth + 1)
            self.write(f"{rounds} = {rounds} + 1")

    def store(self, dtype, value, tail=False):
        start, lanes = self.output_sizes[dtype], LANE_TYPES[dtype]
        self.output_sizes[dtype] += lanes
        mask = self.optional_mask(dtype) if tail else ""
        count = f"{self.scalar(depth=0)} & {lanes - 1}" if tail and not mask else lanes
        self.write(f"{self.tile(f'out_{dtype}', start, count)}.store({value}{mask})")

    def observe(self, name):
        """Makes a variable's present value part of the output."""
        form, detail = self.readable[name]
        if form == "register":
            self.store(detail, name)
        elif form == "mask":
            dtype = _MASK_TYPES[detail]
            self.store(dtype, f"tla.add(tla.full(0, tla.{dtype}), 1, mask={name})")
        elif self.lane_types:
            self.store("Int32", f"tla.full({name}.to(tla.Int32), tla.Int32)")
        else:
            at = self.output_sizes["record"]
            self.output_sizes["record"] += 1
            self.write(f"record[{at}] = record[{at}] * tla.Int64(31) + {name}.to(tla.Int64)")

    def effect(self):
        if not self.lane_types:
            return self.observe(self.rng.choice(self.writable))
        dtype = self.pick(*self.lane_types)
        self.store(dtype, self.register(dtype), tail=True)
        self.write("tla.local_mem_bar(tla.params.MemType.VEC_STORE, tla.params.MemType.VEC_STORE)")

    def statements(self, depth, count=None):
        for _ in range(count or self.rng.randint(1, 3)):
            if depth < _DEEPEST and self.chance(0.5 / (depth + 1)):
                self.pick(self.branch, self.for_loop, self.for_loop, self.while_loop)(depth)
            elif self.chance(0.1):
                self.declare(self.readable[self.rng.choice(self.writable)])
            else:
                self.pick(self.assign, self.assign, self.assign, self.permute, self.effect)()

    def vector_function(self):
        """One in five holds more registers and masks than the chip has."""
        crowded = self.chance(0.2)
        with self.block('with tla.vec.func(mode="simd"):'):
            self.writable, self.lane_types = [], self.rng.sample(list(LANE_TYPES), 2)
            for _ in range(self.rng.randint(1, 2)):
                self.declare(("scalar", self.pick(*_SCALAR_TYPES)))
            for _ in range(self.rng.randint(31, 40) if crowded else self.rng.randint(2, 5)):
                self.declare(("register", self.pick(*self.lane_types)))
            for _ in range(self.rng.randint(7, 11) if crowded else self.rng.randint(1, 3)):
                self.declare(("mask", LANE_TYPES[self.pick(*self.lane_types)]))
            self.statements(0, self.rng.randint(3, 6))
            for name in self.writable:
                self.observe(name)

    def kernel(self):
        """The whole text."""
        for _ in range(3):
            self.declare(("scalar", self.pick(*_SCALAR_TYPES)))
        self.statements(0, 2)
        if self.chance(0.3):
            with self.block("for turn in tla.range(0, (a & 1) + 1, 1):"):
                self.readable["turn"] = ("scalar", "Int32")
                self.vector_function()
                self.assign()
        else:
            self.vector_function()
        for name in self.writable:
            self.observe(name)
        for dtype in LANE_TYPES:
            count = f"(b & 7) * -1 + {self.output_sizes[dtype]}"
            ends = (self.tile(f"{name}_{dtype}", 0, count) for name in ("y", "out"))
            self.write(f"tla.copy({', '.join(ends)})")
        return "\n".join([*self.prologue(), *self.lines, ""])

    def prologue(self):
        buffers = [
            (f"{local}_{dtype}", f"{home}_{dtype}", dtype, size)
            for dtype, lanes in LANE_TYPES.items()
            for local, home, size in (
                ("in", "x", INPUT_ROWS * lanes),
                ("out", "y", self.output_sizes[dtype]),
            )
        ]
        yield "def tile(tensor, start, count):"
        yield "    return tla.get_tile(tensor, tla.make_coord(start), tla.make_shape(count))"
        yield '@tla.kernel(auto_sync="v0")'
        yield f"def program({', '.join(home for _, home, _, _ in buffers)}, record, a, b):"
        for local, home, dtype, size in buffers:
            yield f"    {local} = tla.allocate({size}, tla.{dtype}, tla.AddressSpace.ub, 256)"
            yield f"    {local} = tla.make_tensor_like({local}, {home}, tla.arch.RowMajor)"
        yield "    with tla.vector():"
        for local, home, _, _ in buffers:
            yield f"        tla.copy({local}, {home})"
