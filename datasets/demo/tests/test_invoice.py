import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "src"))

from invoice import Line, tax, total


class InvoiceTest(unittest.TestCase):
    def test_each_rate_is_taxed_on_its_own(self):
        lines = [Line("Atlas", 2000), Line("Bookmark", 100, tax_percent=19)]
        self.assertEqual(total(lines), 2259)

    def test_tax_is_rounded_once_for_the_invoice(self):
        self.assertEqual(tax([Line("Reader", 150)] * 300), 3150)

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(tax([Line("Reader", 150)]), 11)
