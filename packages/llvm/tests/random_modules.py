"""Seeded LLVM modules that use most of the language, and are safe to run.

Each defines `void @f(ptr %in, ptr addrspace(1) %out)`. It reads 64 bytes and writes `OUTPUT` bytes.
"""

import random
import struct

OUTPUT = 1024
INTEGERS = ("i8", "i16", "i32", "i64")
SCALARS = (*INTEGERS, "float", "double")
HEADER = r"""
%Pair = type { i32, ptr addrspace(1), [2 x i16] }
%"odd name" = type <{ i8, i64 }>
@table = internal addrspace(2) constant [4 x i32] [i32 7, i32 -1, i32 0, i32 2147483647], align 4
@"a \22text\22" = private unnamed_addr constant [4 x i8] c"a\0A\\\00"
@mixed = internal constant { %"odd name", float, <2 x i16>, ptr addrspace(2) } { %"odd name" <{ i8 1, i64 -9223372036854775808 }>, float 0x3FB99999A0000000, <2 x i16> splat (i16 3), ptr addrspace(2) getelementptr inbounds (i8, ptr addrspace(2) @table, i64 4) }
@shared = internal addrspace(3) global [8 x i64] undef, align 16
declare i32 @llvm.smax.i32(i32, i32)
declare void @llvm.memcpy.p3.p0.i64(ptr addrspace(3), ptr, i64, i1)
define internal fastcc signext i16 @helper(ptr nonnull align 2 %p, i16 zeroext %x) noinline nounwind "key"="value" {
  %y = load i16, ptr %p
  %z = xor i16 %x, %y
  ret i16 %z
}
!things = !{!0, !1}
!0 = !{ptr @f, !"text \22", null, i64 -5, !2}
!1 = distinct !{!1, float 1.5}
!2 = !{}
"""  # noqa: E501


def random_module(seed, steps=40):
    return _Writer(random.Random(seed)).module(steps)


class _Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.count, self.block = rng, [], 0, "%entry"
        self.values = {type_: [] for type_ in (*SCALARS, "i1")}

    def name(self):
        self.count += 1
        return self.rng.choice(["%v{}", "%v.{}", '%"v {}"', "%$-{}"]).format(self.count)

    def emit(self, type_, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        self.values.get(type_, []).append(name)
        return name

    def pick(self, type_):
        if self.values[type_] and self.rng.random() < 0.85:
            return self.rng.choice(self.values[type_][-6:])
        if type_ == "i1":
            return self.rng.choice(["true", "false"])
        if type_ in INTEGERS:
            half = 1 << (int(type_[1:]) - 1)
            return self.rng.choice([0, 1, -1, -half, half - 1, self.rng.randrange(-half, half)])
        number = self.rng.choice([0.0, -0.0, 2.0**-140, self.rng.randrange(-999, 999) / 8])
        return self.rng.choice([f"0x{struct.pack('>d', number).hex()}", "1.250000e+02"])

    def typed(self, type_):
        return f"{type_} {self.pick(type_)}"

    def start(self, label):
        self.lines.append(label[1:] + ":")
        self.block = label

    def module(self, steps):
        for number, type_ in enumerate(INTEGERS):
            at = self.emit("ptr", f"getelementptr inbounds nuw i64, ptr %in, i32 {number}")
            self.emit(type_, f"load {type_}, ptr {at}, align 1")
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(steps):
            self.rng.choice(kinds)(self.rng.choice(INTEGERS))
        results = [(t, name) for t in SCALARS for name in self.values[t][-20:]]
        for number, (type_, name) in enumerate(results):
            at = self.emit("ptr", f"getelementptr i8, ptr addrspace(1) %out, i64 {8 * number}")
            self.lines.append(f"store {type_} {name}, ptr addrspace(1) {at}, align 8")
        head = "define dso_local void @f(ptr noalias readonly %in, ptr addrspace(1) %out) nounwind"
        return HEADER + "\n".join([head + " {", "entry:", *self.lines, "ret void", "}", ""])

    def step_arithmetic(self, t):
        opcode = self.rng.choice(["add", "sub", "mul", "and", "or", "xor"])
        self.emit(t, f"{opcode} {self.typed(t)}, {self.pick(t)}")
        opcode = self.rng.choice(["udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr"])
        self.emit(t, f"{opcode} {self.typed(t)}, {self.rng.randrange(1, 8)}")

    def step_flags(self, t):
        small = self.emit(t, f"and {self.typed(t)}, 12")
        forms = ["add nuw nsw", "mul nsw", "shl nuw", "lshr exact", "sdiv exact", "or disjoint"]
        self.emit(t, f"{self.rng.choice(forms)} {t} {small}, 2")
        self.emit(t, f"freeze {self.typed(t)}")

    def step_floats(self, t):
        f = self.rng.choice(["float", "double"])
        whole = self.emit(f, f"{self.rng.choice(['sitofp', 'uitofp'])} {self.typed('i8')} to {f}")
        opcode = self.rng.choice(["fadd", "fsub", "fmul nnan ninf", "fdiv"])
        self.emit(f, f"{opcode} {f} {whole}, 3.0")
        self.emit(f, f"fneg {self.typed(f)}")
        self.emit("i32", f"fptosi {f} {whole} to i32")
        self.emit("double", f"fpext {self.typed('float')} to double")
        self.emit("float", f"fptrunc {self.typed('double')} to float")
        self.emit("i32", f"bitcast {self.typed('float')} to i32")
        order = self.rng.choice("ou") + self.rng.choice(["eq", "ne", "lt", "le", "gt", "ge"])
        self.emit("i1", f"fcmp {self.rng.choice([order, order, 'ord', 'uno'])} {f} {whole}, 2.0")

    def step_choice(self, t):
        order = self.rng.choice("su") + self.rng.choice(["lt", "le", "gt", "ge"])
        self.emit(
            "i1", f"icmp {self.rng.choice([order, 'eq', 'ne'])} {self.typed(t)}, {self.pick(t)}"
        )
        self.emit(t, f"select {self.typed('i1')}, {self.typed(t)}, {self.typed(t)}")
        self.emit(t, f"{self.rng.choice(['zext', 'sext'])} {self.typed('i1')} to {t}")
        self.emit("i8", f"trunc {self.typed('i64')} to i8")

    def step_vectors(self, t):
        v = f"<3 x {t}>"
        one = self.emit(v, f"insertelement {v} <{t} 1, {t} 2, {t} -3>, {self.typed(t)}, i64 1")
        two = self.emit(v, f"mul {v} {one}, splat ({t} 5)")
        less = self.emit("", f"icmp slt {v} {two}, zeroinitializer")
        two = self.emit(v, f"select <3 x i1> {less}, {v} {one}, {v} {two}")
        mixed = self.emit("", f"shufflevector {v} {one}, {v} {two}, <2 x i32> <i32 4, i32 0>")
        self.emit(t, f"extractelement <2 x {t}> {mixed}, i32 {self.rng.randrange(2)}")

    def step_aggregates(self, t):
        slot = self.emit("ptr", self.rng.choice(["alloca %Pair", "alloca %Pair, i32 2, align 16"]))
        pair = self.emit("", f"insertvalue %Pair zeroinitializer, {self.typed('i16')}, 2, 1")
        pair = self.emit("", f"insertvalue %Pair {pair}, ptr addrspace(1) %out, 1")
        self.lines.append(f"store volatile %Pair {pair}, ptr {slot}")
        at = self.emit("ptr", f"getelementptr %Pair, ptr {slot}, i64 0, i32 2, i64 1")
        self.emit("i16", f"tail call fastcc signext i16 @helper(ptr {at}, i16 zeroext 9) nounwind")
        back = self.emit("", f"load %Pair, ptr {slot}, !annotated !2")
        out = self.emit("", f"extractvalue %Pair {back}, 1")
        word = self.emit("", f"ptrtoint ptr addrspace(1) {out} to i64")
        out = self.emit("", f"inttoptr i64 {word} to ptr addrspace(1)")
        self.emit("i1", f"icmp eq ptr addrspace(1) {out}, {self.rng.choice(['%out', 'null'])}")

    def step_variables(self, t):
        index = self.emit("i64", f"and {self.typed('i64')}, 3")
        at = self.emit("", f"getelementptr [4 x i32], ptr addrspace(2) @table, i64 0, i64 {index}")
        self.emit("i32", f"load i32, ptr addrspace(2) {at}")
        self.emit(
            "i8", rf'load i8, ptr getelementptr (i8, ptr @"a \22text\22", i64 {self.count % 4})'
        )
        self.emit("i64", "load i64, ptr getelementptr (i8, ptr @mixed, i64 1), align 1")
        self.emit("i32", f"call i32 @llvm.smax.i32({self.typed('i32')}, {self.typed('i32')})")

    def step_atomics(self, t):
        shared = "ptr addrspace(3) @shared"
        self.lines.append(f"call void @llvm.memcpy.p3.p0.i64({shared}, ptr %in, i64 64, i1 false)")
        operation = self.rng.choice(
            ["xchg", "add", "sub", "and", "nand", "or", "xor", "umin", "max"]
        )
        scope = self.rng.choice(["", 'syncscope("singlethread") ', 'syncscope("block") '])
        self.emit(t, f"atomicrmw {operation} {shared}, {self.typed(t)} {scope}monotonic")
        old = self.emit(t, f"load atomic volatile {t}, {shared} {scope}acquire, align 8")
        pair = self.emit("", f"cmpxchg {shared}, {t} {old}, {self.typed(t)} acq_rel monotonic")
        self.emit("i1", f"extractvalue {{ {t}, i1 }} {pair}, 1")
        self.emit(t, f"load {t}, ptr addrspacecast ({shared} to ptr)")
        self.lines.append(f"store atomic {self.typed(t)}, {shared} release, align 8")
        self.lines.append(f"fence {scope}seq_cst")

    def step_loop(self, t):
        body, after, count, total, more, grown = (self.name() for _ in range(6))
        start, step, before = self.pick(t), self.pick(t), self.block
        self.lines.append(f"br label {body}")
        self.start(body)
        self.lines += [
            f"{count} = phi i32 [ 0, {before} ], [ {more}, {body} ]",
            f"{total} = phi {t} [ {start}, {before} ], [ {grown}, {body} ]",
            f"{more} = add i32 {count}, 1",
            f"{grown} = add {t} {total}, {step}",
        ]
        again = self.emit("i1", f"icmp ult i32 {more}, {self.rng.randrange(9)}")
        self.lines.append(f"br i1 {again}, label {body}, label {after}")
        self.start(after)
        self.values[t].append(grown)

    def step_switch(self, t):
        # The block that uses `late` stands before the one that defines it.
        first, second, never, after, late, early = (self.name() for _ in range(6))
        key, before = self.emit(t, f"and {self.typed(t)}, 1"), self.block
        arms = f"{t} 0, label {second} {t} 1, label {after}"
        self.lines.append(f"switch {t} {key}, label {never} [ {arms} ]")
        self.start(first)
        self.lines += [f"{early} = sub {t} {late}, {late}", f"br label {after}"]
        self.start(second)
        self.lines += [f"{late} = add {self.typed(t)}, 1", f"br label {first}"]
        self.start(never)
        self.lines.append("unreachable")
        self.start(after)
        self.emit(t, f"phi {t} [ {early}, {first} ], [ {self.pick(t)}, {before} ]")
