import unittest

from tally.tax import add_tax


class Tax(unittest.TestCase):
    def test_tax_is_added(self):
        self.assertEqual(add_tax(1000, 20), 1200)
        self.assertEqual(add_tax(999, 7), 1069)

    def test_convention_half_a_cent_rounds_up(self):
        self.assertEqual(add_tax(250, 5), 263)
