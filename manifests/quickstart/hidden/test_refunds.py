import unittest

from tally.display import format_cents


class Refunds(unittest.TestCase):
    def test_negative_amounts(self):
        self.assertEqual(format_cents(-150), "-1.50")
        self.assertEqual(format_cents(-5), "-0.05")

    def test_other_amounts_are_unchanged(self):
        self.assertEqual(format_cents(1250), "12.50")
        self.assertEqual(format_cents(0), "0.00")
