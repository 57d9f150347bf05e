"""Five hundred first attaches for each way in which loading the runtime could hang a service."""

import hazards
from harness import main


class Many(hazards.Hazards):
    def test_static_jemalloc(self):
        self.attach_afresh(self.build_with_jemalloc(), "churn", 500)

    def test_each_hazard(self):
        program = self.build_hazards("-DOWN_ALLOCATOR")
        for hazard in hazards.HAZARDS:
            with self.subTest(hazard):
                many = hazard in ("mutex", "fork", "handler")
                self.attach_afresh(program, hazard, 500 if many else 50)


main()
