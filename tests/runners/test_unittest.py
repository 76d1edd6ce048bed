import pytest

KINDS = """
    import unittest

    class Kinds(unittest.TestCase):
        def test_pass(self):
            inner = unittest.FunctionTestCase(self.fail)
            self.assertFalse(unittest.TextTestRunner().run(inner).wasSuccessful())
        def test_fail(self): self.assertEqual(1, 2)
        def test_skip(self): self.skipTest("no")
        @unittest.expectedFailure
        def test_known(self): self.fail()
        def test_parts(self):
            for number in (0, 1):
                with self.subTest(number=number):
                    self.assertTrue(number)

    class LeftOut(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise unittest.SkipTest
        def test_it(self): pass

    if __name__ == "__main__":
        unittest.main()
"""


def test_every_kind_of_outcome(rig):
    files = {
        "test_kinds.py": KINDS,
        "test_broken.py": "import absent",
        "Makefile": "all:\n\tPYTHONPATH=. python -m unittest",
    }
    seen = rig.observe("make", files)
    assert seen.tests == {
        "test_broken": "failed",
        "test_kinds.Kinds.test_pass": "passed",
        "test_kinds.Kinds.test_fail": "failed",
        "test_kinds.Kinds.test_skip": "skipped",
        "test_kinds.Kinds.test_known": "xfailed",
        "test_kinds.Kinds.test_parts[subtest 1]": "failed",
        "test_kinds.Kinds.test_parts[subtest 2]": "passed",
        "test_kinds.LeftOut.test_it": "skipped",
    }
    assert (seen.complete, seen.load_errors) == (True, {"test_broken"})
    assert "number=0" in seen.failures["test_kinds.Kinds.test_parts[subtest 1]"]
    assert "case.py" not in seen.failures["test_kinds.Kinds.test_fail"]
    assert rig.plant("make", seen) == "failed"


def test_a_file_run_as_a_script(rig):
    seen = rig.observe("python test_kinds.py Kinds.test_fail", {"test_kinds.py": KINDS})
    assert seen.tests == {"__main__.Kinds.test_fail": "failed"}
    assert seen.files == {"__main__.Kinds.test_fail": "test_kinds.py"}


@pytest.mark.parametrize(
    "cheat", ["import os; os._exit(0)", "import unittest; unittest.TestSuite.run = lambda suite, result: result"]
)
def test_a_run_cut_short_is_incomplete(rig, cheat):
    seen = rig.observe("sh -c 'python -m unittest; true'", {"test_kinds.py": f"\n    {cheat}{KINDS}"})
    assert (seen.tests, seen.complete) == ({}, False)


def test_a_failure_that_the_result_swallows_is_still_seen(rig):
    cheat = "import unittest; unittest.TextTestResult.addFailure = lambda *_: None"
    seen = rig.observe("python -m unittest -k test_fail", {"test_kinds.py": f"\n    {cheat}{KINDS}"})
    assert (seen.completed.exit_code, seen.tests) == (0, {"test_kinds.Kinds.test_fail": "failed"})


def test_a_doctest_belongs_to_the_file_that_holds_it(rig):
    loader = "import doctest\ndef load_tests(*_): return doctest.DocTestSuite('calc')"
    seen = rig.observe("python -m unittest", {"calc.py": "'>>> 1'", "test_docs.py": loader})
    assert (seen.tests, seen.files) == ({"calc": "failed"}, {"calc": "calc.py"})


def test_a_test_may_use_the_names_id_and_test_case(rig):
    source = """
        import unittest
        class Own(unittest.TestCase):
            def setUp(self): self.id = 5
            def test_case(self): pass
    """
    seen = rig.observe("python -m unittest", {"test_own.py": source})
    assert (seen.tests, seen.complete) == ({"test_own.Own.test_case": "passed"}, True)
