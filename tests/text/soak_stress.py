"""The stress test, with a hundred times as many overlapping commits."""

from harness import BUILD, Case, main


class Stress(Case):
    def test_stress(self):
        self.call(BUILD / "tests" / "text" / "test-text-stress", 30000, timeout=3600)


if __name__ == "__main__":
    main()
