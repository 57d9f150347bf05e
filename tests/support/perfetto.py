"""Asking Perfetto's trace processor about an exported trace."""

import json
import os
from pathlib import Path

from harness import ROOT

PERFETTO = Path(os.environ.get("LATENT_CACHE") or Path.home() / ".cache/latent") / "perfetto"
PROBLEMS = "select name from stats where value > 0 and severity in ('error', 'data_loss')"


def query(case, *queries, format="perfetto", options=()):
    """Exports the case's trace. Each query selects one JSON array, which comes back as a tuple."""
    case.need("node")
    if not (PERFETTO / "trace_processor.wasm").exists():
        case.skipTest(f"Perfetto is not in {PERFETTO}; run scripts/fetch-perfetto")
    case.latent("export", "--format", format, "-o", "exported", *options)
    # Optimising the WebAssembly takes longer than these queries do.
    done = case.call(
        "node",
        "--liftoff",
        "--no-wasm-tier-up",
        "--wasm-lazy-compilation",
        ROOT / "tests/readers/perfetto_query.js",
        PERFETTO,
        "exported",
        PROBLEMS,
        *queries,
    )
    problems, *results = json.loads(done.stdout.splitlines()[-1])
    case.assertEqual(problems, [])
    return [[tuple(json.loads(cell)) for cell in cells] for cells in results]
