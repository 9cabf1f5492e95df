import unittest

from tally.display import format_cents


class Display(unittest.TestCase):
    def test_two_decimals(self):
        self.assertEqual(format_cents(1250), "12.50")
        self.assertEqual(format_cents(5), "0.05")
