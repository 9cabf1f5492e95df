import unittest

from tally.discount import apply_discount
from tally.errors import TallyError


class Discount(unittest.TestCase):
    def test_discount_is_taken_off(self):
        self.assertEqual(apply_discount(2000, 25), 1500)

    def test_convention_half_a_cent_rounds_up(self):
        self.assertEqual(apply_discount(250, 15), 213)

    def test_convention_bad_input_is_a_tally_error(self):
        self.assertRaises(TallyError, apply_discount, 2000, 120)
        self.assertRaises(TallyError, apply_discount, 2000, -5)
