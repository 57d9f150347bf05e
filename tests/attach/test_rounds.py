"""A few rounds of attaching; soak_rounds.py does a thousand."""

import rounds
from harness import main


class Few(rounds.Rounds):
    def test_sites(self):
        self.go_round("sites", 40)


main()
