import unittest

from tally.errors import TallyError
from tally.parse import parse_amount


class Parse(unittest.TestCase):
    def test_amounts(self):
        self.assertEqual([parse_amount(text) for text in ("12.50", "12.5", "7")], [1250, 1250, 700])

    def test_convention_bad_input_is_a_tally_error(self):
        self.assertRaises(TallyError, parse_amount, "twelve")
