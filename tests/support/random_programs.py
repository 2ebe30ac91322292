"""Random MLIR programs that can also be executed, so that their real dependences can be observed.

Each statement is emitted twice: as a line of text, and as a Python function of the values in scope.
"""

import random
from dataclasses import dataclass, field

BUFFER = "memref<2xi32, strided<[1], offset: ?>>"
SIGNATURE = f"(i32, i32, {BUFFER}, {BUFFER}) -> (i32, {BUFFER})"
PORT_COUNT = 4
_MODULUS = 2**31 - 1


@dataclass
class Scope:
    """`buffers` maps names to types. All buffers have two elements."""

    scalars: list[str]
    buffers: dict[str, str]
    statements: list = field(default_factory=list)

    def create_child(self, *scalars):
        return Scope([*self.scalars, *scalars], dict(self.buffers))

    def execute(self, values):
        for statement in self.statements:
            statement(values)


class RandomProgram:
    """`@main` computes the values on `output_lines` from those on `input_lines`.

    With `is_described`, every op has dialect data and every call is direct.
    """

    def __init__(self, seed, *, is_described):
        self._rng, self._is_described = random.Random(seed), is_described
        self._lines, self._name_count, self._functions, self._globals = [], 0, {}, {}
        self._lines += [
            'memref.global "private" @data : memref<2xi32>',
            f'memref.global "private" @cell : memref<{BUFFER}>',
        ]
        for index in range(3):
            self._add_helper(f"helper{index}")
        self._add_main()
        self.text = "\n".join(self._lines) + "\n"

    def execute(self, inputs):
        self._globals.update(data=([0, 0], 0), cell=[None], hidden=[0])
        values = {f"%x{index}": value for index, value in enumerate(inputs)}
        self._main.execute(values)
        return [values[name] for name in self._outputs]

    def observe_flows(self, run_count=24):
        """Return the (input line, output line) pairs for which changing that input alone changed that output."""
        flows, rng = set(), random.Random(0)
        for _ in range(run_count):
            inputs = [rng.randrange(_MODULUS) for _ in self.input_lines]
            outputs = self.execute(inputs)
            for index, source in enumerate(self.input_lines):
                changed = self.execute([*inputs[:index], rng.randrange(_MODULUS), *inputs[index + 1 :]])
                flows |= {
                    (source, line) for line, a, b in zip(self.output_lines, outputs, changed, strict=True) if a != b
                }
        return flows

    def _add_helper(self, name):
        self._lines.append(
            f"func.func private @{name}(%a: i32, %b: i32, %p: {BUFFER}, %q: {BUFFER}) -> (i32, {BUFFER}) {{"
        )
        scope = self._start_function(["%a", "%b"], {"%p": BUFFER, "%q": BUFFER})
        self._add_statements(scope, self._rng.randint(2, 5), depth=0)
        scalar, buffer = self._choose_scalar(scope), self._cast_buffer(scope)
        self._lines += [f"return {scalar}, {buffer} : i32, {BUFFER}", "}"]

        def call_helper(*arguments):
            scope.execute(values := dict(zip(("%a", "%b", "%p", "%q"), arguments, strict=True)))
            return values[scalar], values[buffer]

        self._functions[name] = call_helper

    def _add_main(self):
        self._lines.append(f"func.func @main({', '.join(f'%x{index}: i32' for index in range(PORT_COUNT))}) {{")
        self._main = scope = self._start_function([], {})
        self.input_lines, self.output_lines, self._outputs = [], [], []
        for index in range(PORT_COUNT):
            scope.scalars.append(self._add_arithmetic(scope, f"%x{index}", "%zero"))
            self.input_lines.append(len(self._lines))
        for _ in range(3):
            self._add_allocation(scope)
        self._add_pointer_store(scope)
        self._add_statements(scope, 10, depth=0)
        for _ in range(PORT_COUNT):
            self._add_load(scope)
            self._outputs.append(self._add_arithmetic(scope, self._rng.choice(scope.scalars[-3:]), "%zero"))
            self.output_lines.append(len(self._lines))
        self._lines += ["return", "}"]

    def _start_function(self, scalars, buffers):
        scope = Scope(scalars, buffers)
        for name, value, type_text in (("%zero", 0, "i32"), ("%c0", 0, "index"), ("%c1", 1, "index")):
            self._emit(
                scope,
                f"{name} = arith.constant {value} : {type_text}",
                lambda values, item={name: value}: values.update(item),
            )
        return scope

    def _emit(self, scope, text, statement):
        self._lines.append(text)
        scope.statements.append(statement)

    def _define(self, scope, text, evaluate):
        name = self._create_name()
        self._emit(scope, f"{name} = {text}", lambda values: values.__setitem__(name, evaluate(values)))
        return name

    def _create_name(self, prefix="%v"):
        self._name_count += 1
        return f"{prefix}{self._name_count}"

    def _choose_scalar(self, scope):
        return self._rng.choice(scope.scalars)

    def _choose_buffer(self, scope):
        return self._rng.choice(list(scope.buffers))

    def _add_statements(self, scope, count, depth):
        adders = [self._add_load, self._add_load, self._add_store, self._add_store, self._add_store, self._add_copy]
        adders += [
            self._add_allocation,
            self._add_global,
            self._add_select,
            self._add_pointer_store,
            self._add_pointer_load,
        ]
        adders += [self._add_call] * (3 if self._functions else 0) + [self._add_undescribed_op] * (
            not self._is_described
        )
        nested = [self._add_if, self._add_for] * (depth < 2) + [self._add_diamond, self._add_branch_loop] * (depth == 0)
        for _ in range(count):
            adder = self._rng.choice(adders + nested)
            adder(*((scope, depth + 1) if adder in nested else (scope,)))

    def _add_arithmetic(self, scope, lhs, rhs):
        # The function need not be the op's own, as long as it reads the same operands.
        return self._define(scope, f"arith.addi {lhs}, {rhs} : i32", lambda v: (v[lhs] * 48271 + v[rhs] + 1) % _MODULUS)

    def _add_condition(self, scope):
        value = self._choose_scalar(scope)
        return self._define(scope, f"arith.cmpi slt, {value}, %zero : i32", lambda values: values[value] % 2 == 1)

    def _add_index(self, scope):
        if self._rng.random() < 0.8:
            return self._rng.choice(["%c0", "%c1"])
        value = self._choose_scalar(scope)
        return self._define(scope, f"arith.index_cast {value} : i32 to index", lambda values: values[value] % 2)

    def _add_allocation(self, scope):
        base = self._define(scope, "memref.alloc() : memref<4xi32>", lambda _: ([0] * 4, 0))
        for offset in self._rng.sample(range(3), 2):
            type_text = f"memref<2xi32, strided<[1], offset: {offset}>>"
            text = f"memref.subview {base}[{offset}] [2] [1] : memref<4xi32> to {type_text}"
            scope.buffers[self._define(scope, text, lambda values, start=offset: (values[base][0], start))] = type_text

    def _add_global(self, scope):
        name = self._define(scope, "memref.get_global @data : memref<2xi32>", lambda _: self._globals["data"])
        scope.buffers[name] = "memref<2xi32>"

    def _cast_buffer(self, scope):
        buffer = self._choose_buffer(scope)
        return self._define(scope, f"memref.cast {buffer} : {scope.buffers[buffer]} to {BUFFER}", lambda v: v[buffer])

    def _add_load(self, scope):
        buffer, index = self._choose_buffer(scope), self._add_index(scope)
        text = f"memref.load {buffer}[{index}] : {scope.buffers[buffer]}"
        scope.scalars.append(self._define(scope, text, lambda v: v[buffer][0][v[buffer][1] + v[index]]))

    def _add_store(self, scope):
        value, buffer, index = self._choose_scalar(scope), self._choose_buffer(scope), self._add_index(scope)
        text = f"memref.store {value}, {buffer}[{index}] : {scope.buffers[buffer]}"
        self._emit(scope, text, lambda v: v[buffer][0].__setitem__(v[buffer][1] + v[index], v[value]))

    def _add_copy(self, scope):
        source, target = self._choose_buffer(scope), self._choose_buffer(scope)

        def copy_elements(values):
            (elements, start), (destination, offset) = values[source], values[target]
            destination[offset : offset + 2] = elements[start : start + 2]

        text = f"memref.copy {source}, {target} : {scope.buffers[source]} to {scope.buffers[target]}"
        self._emit(scope, text, copy_elements)

    def _add_select(self, scope):
        condition, lhs, rhs = self._add_condition(scope), self._cast_buffer(scope), self._cast_buffer(scope)
        text = f"arith.select {condition}, {lhs}, {rhs} : {BUFFER}"
        scope.buffers[self._define(scope, text, lambda values: values[lhs if values[condition] else rhs])] = BUFFER

    def _get_cell(self, scope):
        return self._define(scope, f"memref.get_global @cell : memref<{BUFFER}>", lambda _: self._globals["cell"])

    def _add_pointer_store(self, scope):
        buffer, cell = self._cast_buffer(scope), self._get_cell(scope)
        self._emit(
            scope, f"memref.store {buffer}, {cell}[] : memref<{BUFFER}>", lambda v: v[cell].__setitem__(0, v[buffer])
        )

    def _add_pointer_load(self, scope):
        cell = self._get_cell(scope)
        scope.buffers[self._define(scope, f"memref.load {cell}[] : memref<{BUFFER}>", lambda v: v[cell][0])] = BUFFER

    def _add_undescribed_op(self, scope):
        value, buffer, hidden = self._choose_scalar(scope), self._cast_buffer(scope), self._globals
        kind = self._rng.randrange(4)
        if kind == 0:
            self._emit(scope, f"npu.put {value}, {buffer}", lambda v: v[buffer][0].__setitem__(v[buffer][1], v[value]))
        elif kind == 1:
            self._emit(scope, f"npu.push {value} : i32", lambda values: hidden["hidden"].append(values[value]))
        elif kind == 2:
            scope.scalars.append(self._define(scope, '"npu.peek"() : () -> i32', lambda _: hidden["hidden"][-1]))
        else:
            text = f'"npu.view"({buffer}) : ({BUFFER}) -> {BUFFER}'
            scope.buffers[self._define(scope, text, lambda values: values[buffer])] = BUFFER

    def _add_call(self, scope):
        name, function = self._rng.choice(list(self._functions.items()))
        operands = (
            self._choose_scalar(scope),
            self._choose_scalar(scope),
            self._cast_buffer(scope),
            self._cast_buffer(scope),
        )
        callee = f"call @{name}"
        if not self._is_described and self._rng.random() < 0.3:
            callee = "call_indirect " + self._define(scope, f"func.constant @{name} : {SIGNATURE}", lambda _: None)
        results = self._create_name(), self._create_name()
        text = f"{', '.join(results)} = func.{callee}({', '.join(operands)}) : {SIGNATURE}"
        self._emit(scope, text, lambda v: v.update(zip(results, function(*map(v.get, operands)), strict=True)))
        scope.scalars.append(results[0])
        scope.buffers[results[1]] = BUFFER

    def _add_body(self, scope, depth, terminator, *arguments):
        """Return a function that executes a nested body, and returns the scalar that `terminator` passes on."""
        body = scope.create_child(*arguments)
        self._add_statements(body, self._rng.randint(1, 3), depth)
        result = self._add_arithmetic(body, self._rng.choice(body.scalars[-3:]), "%zero")
        self._lines.append(terminator.format(f"{result} : i32"))

        def execute_body(values):
            body.execute(values)
            return values[result]

        return execute_body

    def _add_choice(self, scope, condition, result, bodies):
        scope.statements.append(lambda values: values.__setitem__(result, bodies[not values[condition]](values)))
        scope.scalars.append(result)

    def _add_if(self, scope, depth):
        condition, result = self._add_condition(scope), self._create_name()
        self._lines.append(f"{result} = scf.if {condition} -> i32 {{")
        bodies = [self._add_body(scope, depth, "scf.yield {}")]
        self._lines.append("} else {")
        bodies.append(self._add_body(scope, depth, "scf.yield {}"))
        self._lines.append("}")
        self._add_choice(scope, condition, result, bodies)

    def _add_diamond(self, scope, depth):
        condition, result, bodies = self._add_condition(scope), self._create_name(), []
        *labels, join = (self._create_name("^bb") for _ in range(3))
        self._lines.append(f"cf.cond_br {condition}, {', '.join(labels)}")
        for label in labels:
            self._lines.append(f"{label}:")
            bodies.append(self._add_body(scope, depth, f"cf.br {join}({{}})"))
        self._lines.append(f"{join}({result}: i32):")
        self._add_choice(scope, condition, result, bodies)

    def _add_repetition(self, scope, bound, initial, carried, result, body):
        def execute_loop(values):
            values[carried] = values[initial]
            for _ in range(values[bound]):
                values[carried] = body(values)
            values[result] = values[carried]

        scope.statements.append(execute_loop)
        scope.scalars.append(result)

    def _add_bound(self, scope):
        value = self._choose_scalar(scope)
        return self._define(scope, f"arith.index_cast {value} : i32 to index", lambda values: values[value] % 3)

    def _add_for(self, scope, depth):
        bound, initial = self._add_bound(scope), self._choose_scalar(scope)
        counter, carried, result = (self._create_name() for _ in range(3))
        header = f"scf.for {counter} = %c0 to {bound} step %c1 iter_args({carried} = {initial}) -> i32"
        self._lines.append(f"{result} = {header} {{")
        body = self._add_body(scope, depth, "scf.yield {}", carried)
        self._lines.append("}")
        self._add_repetition(scope, bound, initial, carried, result, body)

    def _add_branch_loop(self, scope, depth):
        bound, initial = self._add_bound(scope), self._choose_scalar(scope)
        counter, successor, carried, condition = (self._create_name() for _ in range(4))
        header, latch, done = (self._create_name("^bb") for _ in range(3))
        self._lines += [
            f"cf.br {header}({initial} : i32, %c0 : index)",
            f"{header}({carried}: i32, {counter}: index):",
            f"{condition} = arith.cmpi slt, {counter}, {bound} : index",
            f"cf.cond_br {condition}, {latch}, {done}",
            f"{latch}:",
            f"{successor} = arith.addi {counter}, %c1 : index",
        ]
        body = self._add_body(scope, depth, f"cf.br {header}({{}}, {successor} : index)", carried)
        self._lines.append(f"{done}:")
        self._add_repetition(scope, bound, initial, carried, carried, body)
