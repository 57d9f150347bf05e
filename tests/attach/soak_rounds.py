"""A thousand rounds of attaching, and some hundreds that must stop every thread."""

import rounds
from harness import main


class Many(rounds.Rounds):
    def test_linked(self):
        self.go_round("linked", 1000)

    def test_plain(self):
        self.go_round("plain", 200)


main()
