import unittest
from datetime import date

from tally.due import due_date


class Due(unittest.TestCase):
    def test_days_are_added(self):
        self.assertEqual(due_date(date(2025, 3, 3), 30), date(2025, 4, 2))

    def test_convention_a_weekend_moves_to_monday(self):
        self.assertEqual(due_date(date(2025, 3, 3), 5), date(2025, 3, 10))
        self.assertEqual(due_date(date(2025, 3, 3), 6), date(2025, 3, 10))
