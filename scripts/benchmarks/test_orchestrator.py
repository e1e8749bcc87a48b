import contextlib
import io
import sys
import unittest
from pathlib import Path
from unittest import mock

from orchestrator import __main__ as command_line
from orchestrator import restate
from orchestrator.load import Load, Summary, flawless
from orchestrator.processes import Failure, run
from orchestrator.report import Figure


class Verdicts(unittest.TestCase):
    def exit_status(self, row: object, *flags: str) -> int:
        with (
            mock.patch.dict(command_line.EVERYTHING, row=row),
            mock.patch("sys.argv", ["bench", "row", *flags]),
            mock.patch("orchestrator.tools.build"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            return command_line.main()

    def test_the_median_decides(self) -> None:
        self.assertTrue(Figure("", [1, 9, 100], at_least=10).missed)
        self.assertFalse(Figure("", [1, 10, 11], at_least=10).missed)
        self.assertTrue(Figure("", [0, 1, 1], at_most=0).missed)

    def test_a_missed_target_fails_only_a_check(self) -> None:
        self.assertEqual(self.exit_status(lambda _: [Figure("", [9], at_least=10)], "--check"), 1)
        self.assertEqual(self.exit_status(lambda _: [Figure("", [9], at_least=10)]), 0)
        self.assertEqual(self.exit_status(lambda _: [Figure("", [10], at_least=10)], "--check"), 0)

    def test_a_program_that_fails_always_fails_the_run(self) -> None:
        self.assertEqual(self.exit_status(lambda _: [run([sys.executable, "-c", "exit(3)"])]), 1)

    def test_one_failed_request_voids_a_trial(self) -> None:
        with self.assertRaisesRegex(Failure, "503"):
            flawless(Summary(rate=9000, p50_ms=1, p99_ms=2, succeeded=9000, failures={"503": 1}))


class Isolation(unittest.TestCase):
    def test_nothing_of_restate_starts_beside_a_network(self) -> None:
        with (
            mock.patch("socket.if_nameindex", return_value=[(1, "lo"), (2, "eth0")]),
            mock.patch("subprocess.Popen") as start,
            self.assertRaisesRegex(Failure, "nothing but loopback"),
        ):
            restate._isolated_trial(Path(), Path(), Load(), restate.Settings())
        start.assert_not_called()

    def test_no_program_inherits_a_real_shops_settings(self) -> None:
        with mock.patch.dict("os.environ", CIRANDA_LOG="postgres://real"):
            self.assertNotIn("CIRANDA_LOG", run(["env"]).output)
