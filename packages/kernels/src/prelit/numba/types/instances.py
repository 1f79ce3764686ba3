"""The instances of classes that programs define: jitclasses and structrefs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from prelit.numba.types.abstract import Callable, Opaque, Type, intern, unliteral


class ClassType(Callable, Opaque):
    """A jitclass itself. `jitclass` fills in its dispatchers, and then attaches the new class."""

    cls: Any
    #: That of the objects by which Python holds its instances.
    handle_class: Any
    instance_type: ClassInstanceType

    def __init__(self, class_def: type, struct: Mapping[str, Type]) -> None:
        self.class_name, self.class_doc, self.struct = class_def.__name__, class_def.__doc__, struct
        self.jit_methods: dict[str, Any] = {}
        self.jit_static_methods: dict[str, Any] = {}
        #: For each property, its "get" and its "set".
        self.jit_props: dict[str, dict[str, Any]] = {}
        fields = ",".join(f"{name}:{type_}" for name, type_ in struct.items())
        super().__init__(f"jitclass.{self.class_name}#{id(self):x}<{fields}>")

    @property
    def key(self) -> Any:
        return self.name

    def attach(self, cls: Any, handle_class: type) -> None:
        self.handle_class = handle_class
        self.cls, self.form, cls.class_type = cls, ("object", cls), self
        self.instance_type = ClassInstanceType(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.cls, "class_type")


class ClassInstanceType(Type):
    mutable = True

    def __init__(self, class_type: ClassType) -> None:
        self.class_type, self.classname = class_type, class_type.class_name
        self.struct, self.jit_props = class_type.struct, class_type.jit_props
        self.jit_methods = class_type.jit_methods
        self.jit_static_methods = class_type.jit_static_methods
        super().__init__(f"instance.{class_type}", ("instance", class_type.form))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.class_type, "instance_type")


class StructRef(Type):
    """A mutable structure, passed by reference. Programs derive a class for each kind."""

    def __init__(self, fields: Iterable[tuple[str, Type]]) -> None:
        super().__init__(type(self).__name__, ("enclosing",))  # for a field that refers to it
        self._set_fields(self.preprocess_fields(tuple(fields)))

    def _set_fields(self, fields: Iterable[tuple[str, Type]]) -> None:
        self._fields = tuple((name, field_type) for name, field_type in fields)
        for name, field_type in self._fields:
            if not isinstance(name, str):
                raise ValueError("expecting a str for field name")
            if not isinstance(field_type, Type):
                raise ValueError("expecting a Numba Type for field type")
        forms = (unliteral(each).form for each in self.field_dict.values())
        form = "structref", ("object", type(self)), " ".join(self.field_dict), *forms
        Type.__init__(self, f"numba.{type(self).__name__}{self._fields}", form)

    def preprocess_fields(self, fields: Any) -> Any:
        """A subclass may change the fields' types here, as with `unliteral`."""
        return fields

    @property
    def field_dict(self) -> dict[str, Type]:
        return dict(self._fields)


def structref_with(cls: type[StructRef], fields: Iterable[tuple[str, Type]]) -> Type:
    """These fields are final, and a subclass's `__init__` may take other arguments."""
    made = object.__new__(cls)
    made._set_fields(fields)
    return intern(made)
