"""Opaque references: Enum members and the elements of object arrays."""

from enum import Enum

import numpy as np

from prelit import function
from prelit.testing.group import ITEMS, Group, sample


class Material(Enum):
    AIR = "air"
    GLASS = "glass"
    STEEL = "steel"


def _objects(choices):
    return np.array([choices[k] for k in sample() % len(choices)], object)


class References(Group):
    def test_references_to_enum_members_as_arguments(self):
        def compare(i, data, material):
            return material is Material.AIR, material is not Material.GLASS

        self.require("references")
        for material in Material:
            self.check(compare, sample(), material)

    def test_references_in_object_arrays(self):
        def compare(i, materials, wanted):
            material = materials[i]
            return material is wanted, material is Material.STEEL, material is materials[i - 1]

        self.check(compare, _objects(list(Material)), Material.GLASS)

    def test_references_compare_by_identity(self):
        def compare(i, objects):
            return objects[i] is objects[0], objects[i] is not objects[ITEMS - 1 - i]

        self.check(compare, _objects([{}, {}, object()]))

    def test_references_meet_and_pass_through_helpers(self):
        def classify(value):
            if value < -5:
                return Material.AIR
            return Material.GLASS if value < 5 else Material.STEEL

        def compare(i, data, materials):
            pair = (classify(data[i]), materials[i])
            return pair[0] is Material.GLASS, pair[0] is pair[1], pair[i % 2] is Material.AIR

        self.check(compare, sample(seed=1), _objects(list(Material)))

    def test_references_are_returned_by_functions(self):
        @function
        def pick(objects, index):
            return objects[index], Material.STEEL

        objects = _objects([{}, {}, object()])
        moved = self.upload(objects)
        for index in (0, 5, -1):
            picked, material = pick(moved, index, backend=self.device)
            assert picked is objects[index]
            assert material is Material.STEEL
