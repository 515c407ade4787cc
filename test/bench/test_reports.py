"""What maint/bench makes of what the programs print."""

import json
import os
import unittest
from xml.etree import ElementTree

from mepbench import catalog, plot, process, table
from mepbench.results import OURS, Results, Sample, parse

ROWS = {row.name: row for row in catalog.all_rows(2)}


def results_of(printed: dict[str, dict[str, list[float]]]) -> Results:
    results = Results([ROWS[name] for name in printed], dict.fromkeys([OURS, "a", "b&c"], "1"), {})
    for name, libraries in printed.items():
        for library, values in libraries.items():
            for value in values:
                results.add(ROWS[name], library, Sample(value))
    return results


class Reports(unittest.TestCase):
    def setUp(self) -> None:
        self.results = results_of(
            {
                "shm/latency/0": {OURS: [3e-6, 1e-6], "a": [2e-6, 9e-6], "b&c": [4e-6]},
                "shm/latency/1M": {"a": [5e-5]},
                "shm/bandwidth/1M": {OURS: [2e-4, 4e-4], "a": [3e-4], "b&c": [1e-4]},
                "threads/self-processes/2": {OURS: [1e-7]},
                "threads/self-threads/2": {OURS: [1.25e-7]},
            }
        )

    def test_only_whole_results_are_read(self) -> None:
        output = "warning: x\nresult a:1 2e-06\nresult b:2 3 cut\nresult of it\nresult c:3 1.5"
        self.assertEqual(parse(output), {"a:1": [Sample(2e-6)], "b:2": [Sample(3, True)]})
        batches = parse("result a:1 2 at 60\nresult a:1 3 at -1\nresult a:1 4 at x\n")
        self.assertEqual(batches, {"a:1": [Sample(2, False, 60), Sample(3, False, -1)]})

    def test_only_like_distances_are_compared(self) -> None:
        row, results = ROWS["shm/latency/8"], results_of({"shm/latency/8": {}})
        for library, seconds, distances in (
            (OURS, 1e-6, [58, 60, 64]),
            (OURS, 8e-6, [240, 250, 260, -1]),
            ("a", 4e-6, [245, 255, 270]),
            ("a", 2e-6, [61]),
        ):
            for ns in distances:
                results.add(row, library, Sample(seconds, False, ns))
        self.assertEqual([line.ratio() for line in results.comparisons(row)], [(0.5, "a")])
        for ns in (59, 62):
            results.add(row, "a", Sample(2e-6, False, ns))
        self.assertEqual(
            [line.ratio() for line in results.comparisons(row)], [(2, "a"), (0.5, "a")]
        )
        self.assertEqual(results.ratio(row), (0.5, "a"))
        self.assertIn("| 8, 58 ns apart | 1.00 | 2.00 | failed | 2.00 |", table.render(results))
        results.add(row, "b&c", Sample(3e-6, False, 900))
        self.assertIn("| 8, at unlike distances |", table.render(results))

    def test_above_one_is_better_in_either_direction(self) -> None:
        self.assertEqual(self.results.ratio(ROWS["shm/latency/0"]), (2, "a"))
        self.assertEqual(self.results.ratio(ROWS["shm/bandwidth/1M"]), (0.5, "b&c"))
        self.assertIsNone(self.results.ratio(ROWS["shm/latency/1M"]))

    def test_the_table_hides_no_loss_and_no_failure(self) -> None:
        lines = table.render(self.results).splitlines()
        self.assertIn("| 0 | 1.00 | 2.00 | 4.00 | 2.00 |", lines)
        self.assertIn("| 1M | failed | 50.0 | failed | - |", lines)
        self.assertIn("| 1M | 5,243 | 3,495 | 10,486 | **0.50** |", lines)
        self.assertIn("| `shm/bandwidth/1M` | b&c | **0.50** |", lines)
        self.assertIn("| `threads/self-threads/2` | 0.80 | - | - |", lines)

    def test_json_keeps_every_round(self) -> None:
        document = json.loads(self.results.to_json())
        self.assertEqual(document["format"], 1)
        self.assertEqual([s["value"] for s in document["rows"][0]["samples"][OURS]], [3, 1])

    def test_a_plot_is_xml_with_its_points_inside(self) -> None:
        for rows in (self.results.rows[:2], self.results.rows[2:3]):
            svg = ElementTree.fromstring(plot.render(self.results, rows))
            self.assertIn("b&c", list(svg.itertext()))
            dots = svg.findall(".//{*}circle")
            self.assertGreater(len(dots), 2 * len(self.results.versions))
            for dot in dots:
                self.assertTrue(0 < float(dot.attrib["cx"]) < float(svg.attrib["width"]))
                self.assertTrue(0 < float(dot.attrib["cy"]) < float(svg.attrib["height"]))

    def test_ticks_enclose_the_values(self) -> None:
        self.assertEqual(plot.ticks(0.3, 4, 8), [0.2, 0.5, 1, 2, 5])
        self.assertEqual(plot.ticks(0.3, 400, 8), [0.1, 1, 10, 100, 1000])
        self.assertEqual(plot.ticks(1, 1, 8), [1, 2])


class Running(unittest.TestCase):
    def test_a_failure_keeps_what_came_before(self) -> None:
        outcome = process.run(["sh", "-c", "echo result a:1 2; echo why >&2; exit 3"], None, 60)
        self.assertEqual(parse(outcome.output), {"a:1": [Sample(2)]})
        self.assertEqual(outcome.problem, "exit status 3: why")

    def test_a_silent_run_is_ended(self) -> None:
        self.assertEqual(process.run(["sleep", "600"], None, 0.1).problem, "no result in 0.1 s")

    def test_a_missing_command_is_a_problem(self) -> None:
        self.assertIn("cannot run", process.run([f"{os.devnull}/x"], None, 60).problem or "")
