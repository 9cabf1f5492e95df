import unittest

from tally.split import split_bill


class Split(unittest.TestCase):
    def test_even_shares(self):
        self.assertEqual(split_bill(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(sorted(split_bill(1001, 3)), [333, 334, 334])
